// Copies of large files and of the files in ignored folders. They are named after the original's path and stamp, and
// shared by all sessions in a checkout, so a file that has not changed is never copied again.
import { execFile } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import * as fs from "node:fs";
import { basename, join } from "node:path";
import { promisify } from "node:util";
import { codeOf } from "../../base/errors.ts";
import { renamePatientlySync } from "../../system/rename.ts";
import { cloneOrCopy, isDiskFull, readChunks } from "./file-bytes.ts";
import type { GapReason } from "./gaps.ts";
import { createPacer } from "./pacer.ts";
import { SMALL_FILE_BYTES } from "../../base/limits.ts";
import { childrenOf, digest, makePrivateFolder, PRIVATE_FILE } from "./storage.ts";
import { inspect, type Stamp } from "./version.ts";

/** A file as it was at one moment. */
export type Original = Stamp & { path: string };

const TEMPORARY = ".tmp";
const DAY_MS = 24 * 3_600_000;

export class KeptCopies {
  readonly folder: string;
  #names = new Set<string>();
  #listedAt: string | undefined;
  /** The devices whose files could not be cloned. */
  readonly #withoutClones = new Set<number>();

  constructor(folder: string) {
    this.folder = folder;
  }

  /** Reads the folder again if it has changed, and says whether it had. */
  refresh(): boolean {
    const stat = inspect(this.folder);
    const stamp = typeof stat === "object" ? `${stat.ino}:${stat.mtimeMs}` : "";
    if (stamp === this.#listedAt) return false;
    this.#listedAt = stamp;
    this.#names = new Set(childrenOf(this.folder).map((path) => basename(path)));
    return true;
  }

  has(file: Original): boolean {
    return this.#names.size > 0 && this.#names.has(nameOf(file));
  }

  /** Unlike `has`, this sees that another process has just deleted it. */
  isOnDisk(file: Original): boolean {
    return fs.existsSync(this.pathOf(file));
  }

  pathOf(file: Original): string {
    return join(this.folder, nameOf(file));
  }

  /** Makes a copy, or says why it could not. */
  async copy(file: Original): Promise<GapReason | undefined> {
    try {
      await this.#add(file, async (to) => {
        // For a small file, the thread pool's round trips cost more than the copying.
        if (file.size <= SMALL_FILE_BYTES) cloneOrCopy(file.path, to);
        else await fs.promises.copyFile(file.path, to, fs.constants.COPYFILE_FICLONE);
      });
      return undefined;
    } catch (error) {
      return isDiskFull(error) ? "disk" : "unreadable";
    }
  }

  /** Makes a copy-on-write clone, which uses no space. False where the file system has none. */
  async clone(file: Original, device: number): Promise<boolean> {
    const isTooSmall = process.platform === "darwin" && file.size <= SMALL_FILE_BYTES; // It takes a process there.
    if (isTooSmall || this.#withoutClones.has(device)) return false;
    try {
      await this.#add(file, (to) => cloneFile(file.path, to, device === fs.statSync(this.folder).dev));
      return true;
    } catch (error) {
      const isAboutThisFile = /^(ENOENT|EACCES)$/.test(codeOf(error) ?? "");
      if (!isAboutThisFile) this.#withoutClones.add(device);
      return false;
    }
  }

  /** Lets the copy of `earlier` stand for `file` too, which has the same content. */
  async share(earlier: Original, file: Original): Promise<boolean> {
    const linked = this.#add(file, async (to) => fs.linkSync(this.pathOf(earlier), to));
    return linked.then(
      () => true,
      () => false,
    );
  }

  /** Deletes every copy but those of `wanted`. */
  sweep(wanted: Iterable<Original>): void {
    const kept = new Set(Array.from(wanted, nameOf));
    for (const name of this.#names) {
      const path = join(this.folder, name);
      const stat = name.endsWith(TEMPORARY) && inspect(path);
      const isBeingWritten = typeof stat === "object" && Date.now() - stat.ctimeMs < DAY_MS;
      if (kept.has(name) || isBeingWritten) continue;
      fs.rmSync(path, { force: true });
      this.#names.delete(name);
    }
  }

  async #add(file: Original, write: (to: string) => Promise<void>): Promise<void> {
    const temporary = join(this.folder, randomBytes(8).toString("hex") + TEMPORARY);
    try {
      if (this.#names.size === 0) makePrivateFolder(this.folder);
      await write(temporary);
      fs.chmodSync(temporary, PRIVATE_FILE);
      renamePatientlySync(temporary, this.pathOf(file));
      this.#names.add(nameOf(file));
    } catch (error) {
      fs.rmSync(temporary, { force: true });
      throw error;
    }
  }
}

function nameOf({ path, ino, size, mtimeMs, ctimeMs }: Original): string {
  return digest(`${path}\0${ino}:${size}:${mtimeMs}:${ctimeMs}`).slice(0, 32);
}

async function cloneFile(from: string, to: string, isSameDevice: boolean): Promise<void> {
  // Node cannot clone on macOS, whose own `cp` can. Across devices that would make a plain copy.
  if (process.platform === "darwin" && isSameDevice) await promisify(execFile)("/bin/cp", ["-c", from, to]);
  else await fs.promises.copyFile(from, to, fs.constants.COPYFILE_FICLONE_FORCE);
}

/** The SHA-256 of a file, without blocking the process for long. Undefined when it cannot be read. */
export async function hashPatiently(path: string): Promise<string | undefined> {
  const pacer = createPacer();
  const hash = createHash("sha256");
  try {
    for (const chunk of readChunks(path)) {
      hash.update(chunk);
      if (pacer.due()) await pacer.pause();
    }
    return hash.digest("hex");
  } catch {
    return undefined;
  }
}
