import { lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, type Stats } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { OverlaySupport } from "./backend.ts";
import { dropNested, type Overlay } from "./layout.ts";

/** A file that a previewed command changed. The contents are absent past the size and number that are shown. */
export interface PreviewedChange {
  path: string;
  status: "created" | "changed" | "deleted";
  before?: Buffer;
  after?: Buffer;
  /** What changed other than a file's content. */
  note?: string;
}

const MAX_SHOWN_BYTES = 256 * 1024;
const MAX_SHOWN_FILES = 200;

/** Lays an overlay, kept in `folder`, over each of the paths. */
export function createOverlays(paths: readonly string[], folder: string): Overlay[] {
  return dropNested(paths).map((path, index) => {
    const [upper, work] = [join(folder, `upper-${index}`), join(folder, `work-${index}`)];
    for (const made of [upper, work]) mkdirSync(made, { recursive: true });
    return { path, lower: [path], keep: { upper, work } };
  });
}

/**
 * Compares the merged view with the disk. The upper layer only says where to look, since it records a replaced
 * folder in an extended attribute and nowhere else.
 */
export async function readChanges(
  support: OverlaySupport,
  overlays: Overlay[],
  signal: AbortSignal,
): Promise<PreviewedChange[]> {
  const changes: PreviewedChange[] = [];
  await support.view(overlays, signal, async (root) => {
    for (const { path, keep } of overlays) if (keep) await compare(path, keep.upper, root, changes, signal);
  });
  return changes;
}

async function compare(
  top: string,
  upperTop: string,
  view: string,
  changes: PreviewedChange[],
  signal: AbortSignal,
): Promise<void> {
  const list = (path: string, stat?: Stats) => (stat?.isDirectory() ? readdirSync(path) : []);
  const statIn = (folder: Stats | undefined, path: string) =>
    folder?.isDirectory() ? lstatSync(path, { throwIfNoEntry: false }) : undefined;
  // Breadth first, so that the files shown in full are not all from deep inside one dependency.
  const queue = [
    { path: top, old: lstatSync(top) as Stats | undefined, now: lstatSync(view + top) as Stats | undefined },
  ];
  for (const folder of queue) {
    await setImmediate(undefined, { signal });
    const upper = upperTop + folder.path.slice(top.length);
    const touched = new Set(folder.now?.isDirectory() ? readdirSync(upper) : []);
    const present = new Set(list(view + folder.path, folder.now));
    const gone = list(folder.path, folder.old).filter((name) => !present.has(name));
    for (const name of new Set([...touched, ...gone].sort())) {
      const path = join(folder.path, name);
      const [old, now] = [statIn(folder.old, path), statIn(folder.now, view + path)];
      if (old?.isDirectory() || now?.isDirectory()) queue.push({ path, old, now });
      const [oldFile, newFile] = [old, now].map((stat) => (stat?.isDirectory() ? undefined : stat));
      const change = describeChange(path, view, oldFile, newFile, changes.length < MAX_SHOWN_FILES);
      if (change) changes.push(change);
    }
  }
}

function describeChange(
  path: string,
  view: string,
  old: Stats | undefined,
  now: Stats | undefined,
  shown: boolean,
): PreviewedChange | undefined {
  if (!old && !now) return undefined;
  const status = !old ? "created" : now ? "changed" : "deleted";
  const read = (file: string, stat: Stats | undefined, limit: number) => {
    if (stat?.isSymbolicLink()) return Buffer.from(`link to ${readlinkSync(file)}\n`);
    return stat?.isFile() && stat.size <= limit ? readFileSync(file) : undefined;
  };
  const mayBeSame = old?.size === now?.size;
  const limit = mayBeSame ? 64 * MAX_SHOWN_BYTES : shown ? MAX_SHOWN_BYTES : -1;
  const [before, after] = [read(path, old, limit), read(view + path, now, limit)];
  const note =
    old && now && old.mode !== now.mode
      ? `mode ${(old.mode & 0o777).toString(8)} to ${(now.mode & 0o777).toString(8)}`
      : undefined;
  if (before && after?.equals(before)) return note ? { path, status, note } : undefined;
  const fits = shown && Math.max(old?.size ?? 0, now?.size ?? 0) <= MAX_SHOWN_BYTES;
  return fits ? { path, status, before, after, note } : { path, status, note };
}
