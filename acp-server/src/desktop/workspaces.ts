// The folders that the desktop window has opened. Each has a file of its own, so two windows never contend.
import { existsSync } from "node:fs";
import { readdir, readFile, rm, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { parseJson } from "@stemcode/core/base/fallible";
import { writeAtomic } from "@stemcode/core/system/atomic-write";
import { hashName } from "@stemcode/core/system/home";
import { createQueue } from "@stemcode/core/base/queue";
import { codeOf, messageOf, StemError } from "@stemcode/core/base/errors";
import type { Listing } from "./messages.ts";

const MOST_RECENT = 12;

interface Stored {
  version: 1;
  folder: string;
  usedAt: number;
  /** The chat view's own. */
  state?: string;
}

export class Workspaces {
  readonly #directory: string;
  readonly #unwritten = new Map<string, Stored>();
  readonly #usedAt = new Map<string, number>();
  readonly #enqueue = createQueue();

  constructor(home: string) {
    this.#directory = join(home, "desktop", "workspaces");
  }

  /** The latest first, without those that are gone. */
  async listRecent(): Promise<string[]> {
    await this.flush();
    const names = await readdir(this.#directory).catch(() => []);
    const stored = await Promise.all(names.map((name) => read(join(this.#directory, name))));
    return stored
      .flatMap((entry) => (entry && existsSync(entry.folder) ? [entry] : []))
      .sort((a, b) => b.usedAt - a.usedAt)
      .slice(0, MOST_RECENT)
      .map(({ folder }) => folder);
  }

  async loadState(folder: string): Promise<string | undefined> {
    await this.flush();
    return (await read(this.#fileOf(folder)))?.state;
  }

  /** Saves that come while one is being written collapse into the last. Only a folder on show counts as used. */
  save(folder: string, state: string | undefined, isShown: boolean): Promise<void> {
    const usedAt = (isShown ? undefined : this.#usedAt.get(folder)) ?? Date.now();
    this.#usedAt.set(folder, usedAt);
    this.#unwritten.set(folder, { version: 1, folder, usedAt, state });
    return this.#enqueue(async () => {
      const entry = this.#unwritten.get(folder);
      this.#unwritten.delete(folder);
      if (entry) await writeAtomic(this.#fileOf(folder), JSON.stringify(entry), { mode: 0o600 });
    });
  }

  async noteUsed(folder: string): Promise<void> {
    const stored = await this.loadState(folder);
    await this.save(folder, this.#unwritten.get(folder)?.state ?? stored, true);
  }

  forget(folder: string): Promise<void> {
    return this.#enqueue(() => rm(this.#fileOf(folder), { force: true }));
  }

  flush(): Promise<void> {
    return this.#enqueue(async () => {});
  }

  #fileOf(folder: string): string {
    return join(this.#directory, `${hashName(folder)}.json`);
  }
}

async function read(file: string): Promise<Stored | undefined> {
  const entry = parseJson<Stored>(await readFile(file, "utf8").catch(() => ""));
  return entry?.version === 1 && typeof entry.folder === "string" ? entry : undefined;
}

/** A path as the user types it in the picker. */
export function resolveTyped(typed: string): string {
  return resolve(homedir(), typed.replace(/^~(?=$|[/\\])/, "."));
}

/** The folders inside one, for the picker. */
export async function listFolder(typed: string): Promise<Listing> {
  const path = resolveTyped(typed);
  const entries = await readdir(path, { withFileTypes: true }).catch((error: unknown) => {
    const cause = /^ENO(ENT|TDIR)$/.test(codeOf(error) ?? "") ? "it is not a folder" : messageOf(error);
    throw new StemError("usage", `Cannot open ${path}: ${cause}. Choose another.`);
  });
  const folders: Listing["folders"] = [];
  for (const entry of entries.filter(({ name }) => !name.startsWith("."))) {
    const inner = join(path, entry.name);
    const target = entry.isSymbolicLink() ? await stat(inner).catch(() => undefined) : entry;
    if (target?.isDirectory()) folders.push({ name: entry.name, path: inner });
  }
  folders.sort((a, b) => a.name.localeCompare(b.name));
  return { path, parent: dirname(path) === path ? undefined : dirname(path), folders };
}
