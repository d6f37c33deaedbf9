import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { renamePatientlySync } from "../../system/rename.ts";
import { digest, makePrivateFolder, PRIVATE_FILE } from "./storage.ts";

/** One session's file contents, each under its SHA-256. */
export interface ObjectStore {
  put(bytes: Buffer): string;
  /** Undefined when it is missing or damaged. */
  get(hash: string): Buffer | undefined;
  sizeOf(hash: string): number;
  pathOf(hash: string): string;
}

/** With `flush`, what is put is on the disk and known to be sound, as befits a copy whose original is next to go. */
export function openObjectStore(session: string, { flush = false } = {}): ObjectStore {
  const folder = join(session, "objects");
  const pathOf = (hash: string) => join(folder, hash);

  function get(hash: string): Buffer | undefined {
    try {
      const bytes = readFileSync(pathOf(hash));
      return digest(bytes) === hash ? bytes : undefined;
    } catch {
      return undefined;
    }
  }

  return {
    get,
    pathOf,
    sizeOf: (hash) => statSync(pathOf(hash), { throwIfNoEntry: false })?.size ?? 0,
    put(bytes) {
      const hash = digest(bytes);
      if (flush ? get(hash) : existsSync(pathOf(hash))) return hash;
      const temporary = join(folder, `${process.pid}.tmp`);
      makePrivateFolder(folder);
      writeFileSync(temporary, bytes, { mode: PRIVATE_FILE, flush });
      renamePatientlySync(temporary, pathOf(hash));
      return hash;
    },
  };
}
