// The second half of a scan: compares every file's stat with the baseline, and copies those that differ.
import { dirname } from "node:path";
import { canReproduce } from "../git/blobs.ts";
import { blobIdAt } from "../git/index-file.ts";
import type { Baseline, KnownFile } from "./baseline.ts";
import { createPacer } from "./pacer.ts";
import { type FolderFindings, isShadowed } from "./scan-folders.ts";
import { isRacy, isUnchanged, type ScanLimits, stampOf } from "./scan-limits.ts";
import type { FindStamp } from "./stamps-ahead.ts";
import { inspect, isReal, readContent, type Stamp } from "./version.ts";

export interface FileDifference {
  path: string;
  old?: KnownFile;
  next?: KnownFile;
}

interface Suspect {
  path: string;
  old?: KnownFile;
  stamp: Stamp;
}

export interface FileFindings {
  differences: FileDifference[];
  /** How many files were small enough, but came after the scan had copied all that it may. */
  uncopied: number;
}

const UNKNOWN: Stamp = { ctimeMs: 0, mtimeMs: 0, size: 0, ino: 0, mode: 0 };

export async function scanFiles(
  baseline: Baseline,
  folders: FolderFindings,
  limits: ScanLimits,
  findStamp?: FindStamp,
): Promise<FileFindings> {
  const pacer = createPacer();
  const inspectedMs = Date.now();
  const found: FileFindings = { differences: [], uncopied: 0 };
  const suspects: Suspect[] = [];

  function record(path: string, old: KnownFile | undefined, next: KnownFile | undefined): void {
    baseline.setFile(path, next);
    found.differences.push({ path, old, next });
  }

  function check(path: string, old?: KnownFile): void {
    const stat = old && isShadowed(folders, path) ? undefined : inspect(path);
    if (stat === "unreadable") {
      // Remembered all the same, or it would look new once its folder is opened up.
      if (old?.trust !== "stamp")
        baseline.setFile(path, { path, ...UNKNOWN, origin: undefined, offset: 0, trust: "stamp" });
      return;
    }
    if (old && stat && isSettled(baseline, old, stat)) return;
    // Git's index may name a file behind a link, and so outside the workspace.
    const reachable = () => baseline.folders.get(dirname(path))?.listing ?? isReal(dirname(path));
    if ((stat?.isFile() || stat?.isSymbolicLink()) && reachable())
      suspects.push({ path, old, stamp: stampOf(stat) });
    else if (old) record(path, old, undefined);
  }

  for (const old of baseline.files.values()) {
    if (pacer.due()) await pacer.pause();
    const stamp = findStamp?.(old.path);
    if (!stamp || isShadowed(folders, old.path) || !isSettled(baseline, old, stamp)) check(old.path, old);
  }
  for (const path of folders.newFiles) {
    if (pacer.due()) await pacer.pause();
    if (!baseline.files.has(path)) check(path);
  }

  const deadline = performance.now() + limits.copyingMs;
  const packLimit = baseline.packSize + limits.copiedBytes;
  // Files that git probably has go last: there can be very many, and they need no copy.
  const rank = ({ old, stamp }: Suspect) =>
    typeof old?.origin === "object" && old.size === stamp.size ? 1 : 0;
  for (const { path, old, stamp } of suspects.sort(
    (a, b) => rank(a) - rank(b) || a.stamp.size - b.stamp.size,
  )) {
    if (pacer.due()) await pacer.pause();
    const small = stamp.size <= limits.fileBytes;
    const fits = baseline.packSize + stamp.size <= packLimit;
    const worthReading = small && (fits || old?.origin !== undefined) && performance.now() < deadline;
    const bytes = worthReading ? readContent(path, stamp) : undefined;
    const trust = bytes && isRacy(stamp, inspectedMs) ? "racy" : "stamp";
    const next: KnownFile = {
      path,
      ...stamp,
      size: bytes?.length ?? stamp.size,
      origin: undefined,
      offset: 0,
      trust,
    };
    if (old && (bytes ? holds(baseline, old, bytes) : matchesIndex(old, stamp))) {
      Object.assign(next, { origin: old.origin, offset: old.offset });
      if (old.mode === next.mode) {
        baseline.setFile(path, next);
        continue;
      }
    } else if (bytes && fits) {
      Object.assign(next, { origin: "pack", offset: baseline.copy(bytes) });
    }
    if (small && !next.origin && !(worthReading && !bytes)) found.uncopied++;
    record(path, old, next);
  }
  return found;
}

/** Whether the file is surely as it was. A stamp from git's index is then replaced by the exact one. */
function isSettled(baseline: Baseline, known: KnownFile, stat: Stamp): boolean {
  if (known.trust !== "indexed") return known.trust === "stamp" && isUnchanged(known, stat);
  if (!matchesIndex(known, stat)) return false;
  const modeDiffers = known.mode !== stat.mode;
  known.ctimeMs = stat.ctimeMs;
  known.mtimeMs = stat.mtimeMs;
  known.ino = stat.ino;
  known.mode = stat.mode;
  known.trust = "stamp";
  if (modeDiffers) baseline.setFile(known.path, known);
  return true;
}

/** Git keeps 32 bits of an inode number, and on Windows neither that nor the change time. */
function matchesIndex(known: Stamp, stat: Stamp): boolean {
  if (known.size !== stat.size || known.mtimeMs !== stat.mtimeMs) return false;
  return (
    process.platform === "win32" || (known.ctimeMs === stat.ctimeMs && (known.ino - stat.ino) % 2 ** 32 === 0)
  );
}

function holds(baseline: Baseline, known: KnownFile, bytes: Buffer): boolean {
  if (known.size !== bytes.length || !known.origin) return false;
  if (known.origin === "pack") return baseline.readCopy(known)?.equals(bytes) ?? false;
  return canReproduce(bytes, blobIdAt(known.origin, known.offset));
}
