// The last part of a scan: makes sure that the journal holds the content of each new or changed file.
import { constants } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { SMALL_FILE_BYTES } from "../../base/limits.ts";
import { canReproduce } from "../git/blobs.ts";
import { blobIdAt } from "../git/index-file.ts";
import type { Baseline, KnownFile } from "./baseline.ts";
import { measureDisk } from "./file-bytes.ts";
import type { GapReason } from "./gaps.ts";
import { hashPatiently, type KeptCopies } from "./kept-copies.ts";
import { createPacer } from "./pacer.ts";
import type { FileDifference, Suspect } from "./scan-files.ts";
import { isRacy, isUnchanged, MAX_LENT_BYTES, type ScanLimits, tickOf } from "./scan-limits.ts";
import { createTrackedTest } from "./tracked-files.ts";
import { readContent, type Stamp } from "./version.ts";

export interface CopyContext {
  baseline: Baseline;
  copies: KeptCopies;
  limits: ScanLimits;
  /** When the suspects were inspected. */
  inspectedMs: number;
  /** Whether the baseline is being made. */
  isFirst: boolean;
  /** The files that are no longer at their paths, which a suspect may have been moved from. */
  vanished: KnownFile[];
  /** Stops the copying and spoils the baseline. The copies that are done stay for the next one. */
  signal?: AbortSignal;
  /** Told once that the copying will take long enough to be noticed. */
  onLongCopy?: (bytes: number) => void;
}

/** Copies of large files leave this much of the disk free, or a tenth of a small disk. */
const RESERVE_BYTES = 2 * 1024 ** 3;
const LONG_COPY_BYTES = 128 * 1024 ** 2;
const LONG_COPY_FILES = 10_000;

/** Puts the suspects in the baseline, with a copy where one fits, and gives those that really differ. */
export async function copySuspects(suspects: Suspect[], context: CopyContext): Promise<FileDifference[]> {
  const { baseline, limits, inspectedMs, isFirst } = context;
  const pacer = createPacer();
  const differences: FileDifference[] = [];
  const packLimit = baseline.packSize + limits.packedBytes;
  const isIgnored = (path: string) => baseline.folders.get(dirname(path))?.ignored === true;
  // Files that git probably has go last: there can be very many, and they need no copy.
  const rank = ({ path, old, stamp }: Suspect) =>
    typeof old?.origin === "object" && old.size === stamp.size ? 2 : isIgnored(path) ? 1 : 0;
  const ordered = suspects
    .map((suspect) => ({ suspect, rank: rank(suspect) }))
    .sort((a, b) => a.rank - b.rank || a.suspect.stamp.size - b.suspect.stamp.size);
  const arrived = new Set(isFirst ? [] : suspects.map(({ stamp }) => stamp.ino));
  let keep: ReturnType<typeof createKeeper> | undefined;

  /** Small files share the pack. True when it has dealt with the suspect. */
  function pack({ path, old, stamp }: Suspect, next: KnownFile): boolean {
    const isLink = (stamp.mode & constants.S_IFMT) === constants.S_IFLNK;
    const racy = isRacy(stamp, inspectedMs);
    const mayBeLent =
      typeof old?.origin === "object" && old.size === stamp.size && old.size <= MAX_LENT_BYTES;
    // What already lay in an ignored folder is likely to be there in the next run too, and so is better kept.
    const isLasting =
      !racy && (old?.gap === "budget" || ((isFirst || old?.origin === "kept") && isIgnored(path)));
    const belongs =
      isLink || (stamp.size <= SMALL_FILE_BYTES && !isLasting && baseline.packSize + stamp.size <= packLimit);
    const bytes = belongs || mayBeLent ? readContent(path, stamp) : undefined;
    if (!bytes) return false;
    const same = old !== undefined && holds(baseline, old, bytes);
    const offset = same ? old.offset : belongs ? baseline.copy(bytes) : undefined;
    if (offset === undefined) return false;
    const origin = same ? old.origin : "pack";
    Object.assign(next, { size: bytes.length, origin, offset, trust: racy ? "racy" : "stamp" });
    return true;
  }

  for (const { suspect } of ordered) {
    if (pacer.due()) await pacer.pause();
    context.signal?.throwIfAborted();
    const { path, old, stamp } = suspect;
    const next: KnownFile = { path, ...stamp, origin: undefined, offset: 0, trust: "stamp" };
    if (!pack(suspect, next)) {
      const gap = await (keep ??= createKeeper(suspects, context))(suspect, next);
      Object.assign(next, gap ? { gap } : { origin: "kept" });
    }
    baseline.setFile(path, next);
    // A path that has a new inode matters even with its old content, since the old inode may have moved elsewhere.
    if (!old || !isAsBefore(old, next) || (old.ino !== next.ino && arrived.has(old.ino)))
      differences.push({ path, old, next });
  }
  return differences;
}

function isAsBefore(old: KnownFile, next: KnownFile): boolean {
  if (old.mode !== next.mode || old.size !== next.size) return false;
  if (old.hash && old.hash === next.hash) return true;
  if (!old.origin || old.origin === "kept") return isUnchanged(old, next);
  return old.origin === next.origin && old.offset === next.offset;
}

function holds(baseline: Baseline, known: KnownFile, bytes: Buffer): boolean {
  if (known.size !== bytes.length || !known.origin || known.origin === "kept") return false;
  if (known.origin === "pack") return baseline.readCopy(known)?.equals(bytes) ?? false;
  return canReproduce(bytes, blobIdAt(known.origin, known.offset));
}

/** Gives a function that keeps a copy of a file within the budget and the disk, or says why it cannot. */
function createKeeper(suspects: Suspect[], { baseline, copies, limits, vanished, onLongCopy }: CopyContext) {
  const replaced = new Set(suspects.map(({ path }) => path));
  const held = [...baseline.files.values()].filter(
    ({ path, origin }) => origin === "kept" && !replaced.has(path),
  );
  const total = (files: Stamp[]) => files.reduce((sum, { size }) => sum + size, 0);
  // Tracked files are outside the budget. Reading git's index to tell them is needed only when it runs out.
  const mayRunOut = total(held) + total(suspects.map(({ stamp }) => stamp)) > limits.budgetBytes;
  const isTracked = mayRunOut ? createTrackedTest() : () => false;
  let budget = limits.budgetBytes - total(held.filter(({ path }) => !isTracked(path)));
  // Copies never use more of the disk than they leave, since undo needs room to put the files back.
  const { free, size } = measureDisk(copies.folder);
  let copied = 0;
  const room = Math.min((free - total(held)) / 2, free - Math.min(RESERVE_BYTES, size / 10));
  const identify = ({ ino, size, mtimeMs }: Stamp) => `${ino}:${size}:${mtimeMs}`;
  const movable = new Map(vanished.map((file) => [identify(file), file]));

  /** A file that was only moved, touched or given another mode needs no second copy. */
  async function share(earlier: KnownFile | undefined, file: KnownFile): Promise<boolean> {
    if (earlier?.origin !== "kept" || earlier.size !== file.size) return false;
    if (!isUnchanged(earlier, file)) {
      earlier.hash ??= await hashPatiently(copies.pathOf(earlier));
      if (!earlier.hash || earlier.hash !== (await hashPatiently(file.path))) return false;
    }
    if (!(await copies.share(earlier, file))) return false;
    file.hash = earlier.hash;
    return true;
  }

  /** Before the wait, not part of the way through it. */
  function announce(): void {
    const missing = suspects
      .filter(({ path, old, stamp }) => typeof old?.origin !== "object" && !copies.has({ path, ...stamp }))
      .map(({ stamp }) => stamp)
      .filter(({ size }) => size <= Math.min(budget, room));
    const bytes = Math.min(total(missing), budget, room);
    if (bytes > LONG_COPY_BYTES || missing.length > LONG_COPY_FILES) onLongCopy?.(bytes);
  }

  function copy(file: KnownFile): Promise<GapReason | undefined> {
    if (copied === 0 && file.size > 0) announce();
    copied += file.size;
    return copies.copy(file);
  }

  return async ({ old, device }: Suspect, file: KnownFile): Promise<GapReason | undefined> => {
    const cost = isTracked(file.path) ? 0 : file.size;
    if (!copies.has(file)) {
      // A copy is known by its stamp, so it is made only once no further write can get the same one.
      if (isRacy(file, Date.now()) && file.ctimeMs <= Date.now()) await sleep(tickOf(file));
      const hasCopy =
        (await share(movable.get(identify(file)) ?? old, file)) ||
        (file.size > SMALL_FILE_BYTES && (await copies.clone(file, device)));
      const obstacle = cost > 0 && cost > budget ? "budget" : copied + file.size > room ? "disk" : undefined;
      if (!hasCopy && obstacle) return (await copies.clone(file, device)) ? undefined : obstacle;
      const failure = hasCopy ? undefined : await copy(file);
      if (failure) return failure;
    }
    budget -= cost;
    return undefined;
  };
}
