import { chmodSync, lstatSync, mkdirSync, readdirSync, rmdirSync, symlinkSync, unlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { explainWriteError, writeAtomic } from "../../system/atomic-write.ts";
import { inspect, isReal } from "../journal/version.ts";
import { EXECUTABLE, isEqual, LINK } from "./content.ts";
import { type Arrival, readInPlace } from "./plan-import.ts";

/** The folders that hold a path, innermost first. */
function listFolders(root: string, path: string): string[] {
  return dirname(path) === root ? [] : [dirname(path), ...listFolders(root, dirname(path))];
}

/** Every path that writing may touch, for the journal. */
export function listTouched(root: string, arrivals: Arrival[]): string[] {
  return [...new Set(arrivals.flatMap(({ path }) => [path, ...listFolders(root, path)]))];
}

/** Gives the reason for each file that it could not write. */
export async function writeArrivals(root: string, arrivals: Arrival[]): Promise<Map<string, string>> {
  const failures = new Map<string, string>();
  // Deletions make room, and links come last, so that nothing is written through one.
  const rank = ({ after }: Arrival) => (!after ? 0 : after.mode === LINK ? 2 : 1);
  for (const arrival of arrivals.toSorted((a, b) => rank(a) - rank(b))) {
    const now = readInPlace(arrival.path);
    if (typeof now === "string" || !isEqual(now, arrival.before) || !isReal(dirname(arrival.path))) {
      failures.set(arrival.name, "it changed here in the meantime");
      continue;
    }
    await writeArrival(root, arrival).catch((error: unknown) =>
      failures.set(arrival.name, explainWriteError("it", error).message),
    );
  }
  return failures;
}

async function writeArrival(root: string, { path, before, after }: Arrival): Promise<void> {
  if (before && (!after || before.mode === LINK || after.mode === LINK)) unlinkSync(path);
  if (!after) {
    for (const folder of listFolders(root, path)) if (readdirSync(folder).length === 0) rmdirSync(folder);
    return;
  }
  if (!before && inspect(path)) removeEmpty(path);
  if (after.mode === LINK) {
    mkdirSync(dirname(path), { recursive: true });
    return symlinkSync(after.bytes, path);
  }
  await writeAtomic(path, after.bytes);
  const { mode } = lstatSync(path);
  if (Boolean(mode & 0o100) !== (after.mode === EXECUTABLE))
    chmodSync(path, after.mode === EXECUTABLE ? mode | ((mode & 0o444) >> 2) : mode & ~0o111);
}

/** Fails on anything but folders. */
function removeEmpty(folder: string): void {
  for (const entry of readdirSync(folder, { withFileTypes: true }))
    if (entry.isDirectory()) removeEmpty(join(folder, entry.name));
  rmdirSync(folder);
}
