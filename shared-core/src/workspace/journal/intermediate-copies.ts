import { rmSync } from "node:fs";
import { SMALL_FILE_BYTES } from "../../base/limits.ts";
import type { SessionLog } from "./session-log.ts";
import type { Change, Version } from "./version.ts";

/**
 * Deletes the versions of large files that only stood between two commands of a turn. Undo never goes back to
 * them, and a database that every test run changes would otherwise be stored once for each run.
 */
export function dropIntermediateCopies(log: SessionLog, changes: Change[]): void {
  const hashOf = (version?: Version) => (version?.kind === "file" ? version.hash : undefined);
  const spare = new Set(
    changes
      .map(({ before }) => hashOf(before))
      .filter((hash) => hash && log.store.sizeOf(hash) > SMALL_FILE_BYTES),
  );
  if (spare.size === 0) return;
  const { turns, reverts } = log.read();
  const needed = [
    ...[...turns.values()]
      .flatMap(({ files }) => [...files.values()])
      .flatMap(({ before, after, original, review }) => [before, after, original, review.remaining]),
    ...reverts.flatMap(({ moves }) => moves).flatMap(({ from, to }) => [from, to]),
  ];
  for (const version of needed) spare.delete(hashOf(version));
  for (const hash of spare) rmSync(log.store.pathOf(hash!), { force: true });
}
