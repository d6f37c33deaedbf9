import { randomBytes } from "node:crypto";
import { constants, type Stats } from "node:fs";
import * as fs from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { codeOf, messageOf, StemError } from "../base/errors.ts";
import { renamePatiently } from "./rename.ts";

/** New content that is ready, while the file itself is still untouched. Call one of the two. */
export interface StagedWrite {
  commit(): Promise<void>;
  discard(): Promise<void>;
}

const CAUSES: Record<string, string> = {
  ENOSPC: "the disk is full. Free some space and try again",
  EDQUOT: "the disk quota is used up. Free some space and try again",
  EFBIG: "the file would be larger than this system allows",
  EACCES: "permission was denied. Check the owner and mode of the file and its folder",
  EPERM: "permission was denied. Check the owner and mode of the file and its folder",
  EROFS: "the file system is read-only",
  EBUSY: "another program has it locked. Close that program and try again",
  EISDIR: "it is a folder",
  ENOTDIR: "part of the path is a file, not a folder",
  EEXIST: "part of the path is a file, not a folder",
};

/** Whether a file has the name of the copy that a write makes beside its target. */
export const isStagedWrite = (name: string): boolean => /^\.stemcode-[0-9a-f]{12}\.tmp$/.test(name);

/** Turns a system error from changing a file into one that names the cause and the cure. */
export function explainWriteError(path: string, error: unknown): StemError {
  if (error instanceof StemError) return error;
  const cause = CAUSES[codeOf(error) ?? ""] ?? messageOf(error);
  return new StemError("storage", `Cannot write ${path}: ${cause}.`, { cause: error });
}

/**
 * Replaces a file's content, or fails and leaves the old content. Makes parent folders, follows a symbolic
 * link, and keeps hard links, the owner and, unless one is given, the mode.
 */
export async function writeAtomic(
  path: string,
  data: Uint8Array | string,
  options: { mode?: number } = {},
): Promise<void> {
  await (await stageWrite(path, data, options)).commit();
}

/** The first half of `writeAtomic`, so that several files can be made ready before any of them changes. */
export async function stageWrite(
  path: string,
  data: Uint8Array | string,
  { mode }: { mode?: number } = {},
): Promise<StagedWrite> {
  const bytes = typeof data === "string" ? Buffer.from(data) : data;
  let temporary: string | undefined;
  let made: { top: string; deepest: string } | undefined;

  async function discard(): Promise<void> {
    if (temporary) await fs.rm(temporary, { force: true }).catch(() => {});
    for (let folder = made?.deepest; made && folder?.startsWith(made.top); folder = dirname(folder)) {
      await fs.rmdir(folder).catch(() => {});
    }
  }
  async function fail(error: unknown): Promise<never> {
    await discard();
    throw explainWriteError(path, error);
  }

  try {
    const old = await fs.stat(path).catch((error: unknown) => {
      if (codeOf(error) !== "ENOENT") throw error;
      return undefined;
    });
    if (old && !old.isFile()) throw new Error(old.isDirectory() ? CAUSES.EISDIR : "it is not a regular file");
    // A rename would replace even a file that we may not write.
    if (old && mode === undefined) await fs.access(path, constants.W_OK);
    const target = await findTarget(resolve(path));
    const top = old ? undefined : await fs.mkdir(dirname(target), { recursive: true });
    if (top) made = { top: top.replace(/^\\\\\?\\/, ""), deepest: dirname(target) };

    const commitInPlace = () => overwrite(target, bytes, mode).then(discard, fail);
    if (old && old.nlink > 1) return { commit: commitInPlace, discard };

    const copy = join(dirname(target), `.stemcode-${randomBytes(6).toString("hex")}.tmp`);
    temporary = copy;
    // A writable file may be another user's, lie in a closed folder, be a mount point or be open on Windows.
    const needsInPlace = (error: unknown) => old && /^(EACCES|EPERM|EBUSY|EROFS)$/.test(codeOf(error) ?? "");
    try {
      await writeCopy(copy, bytes, old, mode);
    } catch (error) {
      if (needsInPlace(error)) return { commit: commitInPlace, discard };
      throw error;
    }
    return {
      commit: () =>
        renamePatiently(copy, target).catch((error) => (needsInPlace(error) ? commitInPlace() : fail(error))),
      discard,
    };
  } catch (error) {
    return fail(error);
  }
}

async function findTarget(path: string): Promise<string> {
  const link = await fs.readlink(path).catch(() => undefined);
  return link === undefined ? path : findTarget(resolve(await fs.realpath(dirname(path)), link));
}

async function writeCopy(path: string, bytes: Uint8Array, old?: Stats, mode = old?.mode): Promise<void> {
  const file = await fs.open(path, "wx", mode === undefined ? 0o666 : 0o600);
  try {
    const own = await file.stat();
    if (old && (own.uid !== old.uid || own.gid !== old.gid)) await file.chown(old.uid, old.gid);
    await file.writeFile(bytes);
    if (mode !== undefined && (own.mode ^ mode) & 0o7777) await file.chmod(mode & 0o7777);
    await file.datasync();
  } finally {
    await file.close();
  }
}

/** Keeps the inode. The file grows first, so a full disk shows before any old byte is touched. */
async function overwrite(path: string, bytes: Uint8Array, mode?: number): Promise<void> {
  const file = await fs.open(path, "r+");
  const put = async (source: Uint8Array, start: number, end: number) => {
    for (let at = start; at < end;) at += (await file.write(source, at, end - at, at)).bytesWritten;
  };
  try {
    const old = await file.readFile();
    try {
      await put(bytes, old.length, bytes.length);
      await put(bytes, 0, Math.min(old.length, bytes.length));
      await file.truncate(bytes.length);
      if (mode !== undefined) await file.chmod(mode & 0o7777);
      await file.datasync();
    } catch (error) {
      await file.truncate(old.length);
      await put(old, 0, old.length);
      throw error;
    }
  } finally {
    await file.close();
  }
}
