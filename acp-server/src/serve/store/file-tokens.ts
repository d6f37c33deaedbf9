// Tokens as one file each, so that any process can add or revoke one without a lock.
import { type FSWatcher, watch } from "node:fs";
import { readdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { writeAtomic } from "@stemcode/core/system/atomic-write";
import { codeOf } from "@stemcode/core/base/errors";
import { syncFolder } from "./durable-files.ts";
import { isKey } from "./shared.ts";
import type { Token } from "./store.ts";

export class FileTokens {
  #folder: string;
  #watchers: FSWatcher[] = [];

  constructor(folder: string) {
    this.#folder = folder;
  }

  async add(token: Token): Promise<void> {
    await writeAtomic(this.#path(token.hash), `${JSON.stringify(token)}\n`, { mode: 0o600 });
    await syncFolder(this.#folder);
  }

  async find(hash: string): Promise<Token | undefined> {
    try {
      return isKey(hash) ? JSON.parse(await readFile(this.#path(hash), "utf8")) : undefined;
    } catch (error) {
      if (codeOf(error) === "ENOENT") return undefined;
      throw error;
    }
  }

  async revoke(user: string): Promise<number> {
    let count = 0;
    for (const name of await readdir(this.#folder)) {
      const hash = name.replace(/\.json$/, "");
      if ((await this.find(hash))?.user !== user) continue;
      await rm(this.#path(hash), { force: true });
      count++;
    }
    await syncFolder(this.#folder);
    return count;
  }

  onChange(listener: () => void): void {
    const tell = () => listener();
    this.#watchers.push(watch(this.#folder, { persistent: false }, tell).on("error", tell));
  }

  close(): void {
    for (const watcher of this.#watchers.splice(0)) watcher.close();
  }

  #path(hash: string): string {
    return join(this.#folder, `${hash}.json`);
  }
}
