// What undo covers is the whole workspace, less the folders that a tool rebuilds and the gaps. A scan finds the gaps,
// and the sandbox makes exactly those read-only, so a command can write only what undo can restore.
import { dirname } from "node:path";
import { formatSize } from "../../base/limits.ts";
import { listNames } from "../../base/list-names.ts";
import { isWithin, type PathPolicy } from "../path-policy.ts";

export type GapReason = "budget" | "disk" | "entries" | "unreadable";

/** A file of which the journal could not keep a copy, or a folder that holds such files. */
export interface Gap {
  path: string;
  reason: GapReason;
  /** Absent where it is not known. */
  bytes?: number;
}

/** A gap as the user and the model are told of it. */
export interface NamedGap {
  path: string;
  name: string;
  why: string;
}

/** Each gap is a mount or a rule in the sandbox, and those are slow in large numbers. */
const MAX_GAPS = 64;

const REASONS: Record<GapReason, string> = {
  budget: "past the size limit for undo's copies",
  disk: "no room on the disk for a copy",
  entries: "too many files to copy",
  unreadable: "not readable",
};

/** Replaces the most crowded folders' gaps by those folders, until few enough are left. */
export function mergeGaps(gaps: Gap[], roots: readonly string[], limit = MAX_GAPS): Gap[] {
  if (gaps.length <= limit) return gaps;
  const below = new Map<string, Gap[]>();
  for (const gap of gaps) {
    for (const folder of listParents(gap.path, roots)) {
      if (!below.has(folder)) below.set(folder, []);
      below.get(folder)!.push(gap);
    }
  }
  // A root is the last resort, since it would make the source files read-only too.
  const rank = ([folder, inside]: [string, Gap[]]) => (roots.includes(folder) ? 0 : inside.length);
  const crowded = [...below].sort((a, b) => rank(b) - rank(a) || b[0].length - a[0].length);
  const merged = new Set(gaps);
  for (const [folder, inside] of crowded) {
    if (merged.size <= limit) break;
    const isRoot = roots.includes(folder);
    if (inside.length < 2 || !(isRoot || inside.every((gap) => merged.has(gap)))) continue;
    for (const gap of isRoot ? merged : inside) if (isWithin(folder, gap.path)) merged.delete(gap);
    const bytes = inside.reduce((sum, gap) => sum + (gap.bytes ?? Number.NaN), 0);
    merged.add({ path: folder, reason: inside[0]!.reason, bytes: Number.isNaN(bytes) ? undefined : bytes });
  }
  return [...merged];
}

/** The folders around a path, nearest first, up to and including its root. */
export function listParents(path: string, roots: readonly string[]): string[] {
  const parent = dirname(path);
  return roots.includes(path) || parent === path ? [] : [parent, ...listParents(parent, roots)];
}

export function nameGap({ path, reason, bytes }: Gap, paths: Pick<PathPolicy, "display">): NamedGap {
  const size = bytes === undefined ? "" : `${formatSize(bytes)}, `;
  return { path, name: paths.display(path), why: size + REASONS[reason] };
}

/** Such as `data/big.bin (3.2 GB, past the size limit for undo's copies)`. */
export function describeGaps(gaps: readonly NamedGap[], shown = MAX_GAPS): string {
  return listNames(
    gaps.map(({ name, why }) => `${name} (${why})`),
    shown,
  );
}
