// SQLite keeps one database in several files. Restoring only some of them corrupts it or brings back undone rows.
import { readChunks } from "./file-bytes.ts";
import type { ObjectStore } from "./object-store.ts";
import type { Turn } from "./turns.ts";
import { inspect, type Version } from "./version.ts";

const SIDECARS = ["-wal", "-shm", "-journal"];
const SIDECAR = /-(wal|shm|journal)$/;
const HEADER = "SQLite format 3\0";

/** The paths that make up the database that this file belongs to, the main file first. Empty for any other file. */
export function listDatabaseFiles(store: ObjectStore, turn: Turn, path: string): string[] {
  const main = path.replace(SIDECAR, "");
  const { before, after } = turn.files.get(main) ?? {};
  const copies = [before, after].flatMap((version) =>
    version?.kind === "file" && store.sizeOf(version.hash) % 512 === 0 ? store.pathOf(version.hash) : [],
  );
  const stat = before?.kind === "file" || after?.kind === "file" ? undefined : inspect(main);
  if (typeof stat === "object" && stat.isFile()) copies.push(main);
  // An encrypted or still empty database has no header.
  const isDatabase = /\.(db3?|sqlite3?)$/i.test(main) || copies.some(hasHeader);
  return isDatabase ? [main, ...SIDECARS.map((suffix) => main + suffix)] : [];
}

/** Merely reading a database makes its shared-memory index and an empty log, which SQLite rebuilds at will. */
export function isDisposableSidecar(store: ObjectStore, path: string, version: Version): boolean {
  if (version.kind === "absent") return path.endsWith("-shm");
  return (
    version.kind === "file" &&
    SIDECAR.test(path) &&
    (path.endsWith("-shm") || store.sizeOf(version.hash) === 0)
  );
}

function hasHeader(path: string): boolean {
  try {
    const [start] = readChunks(path);
    return start?.toString("latin1", 0, HEADER.length) === HEADER;
  } catch {
    return false;
  }
}
