import type { Stamp } from "./version.ts";

const MB = 1024 * 1024;

/** What a scan around a command may cost. `docs/safety/undo.md` states them. */
export interface ScanLimits {
  /** A larger file is watched but not copied. */
  fileBytes: number;
  /** One scan stops copying after this much, or this long. The smallest files go first. */
  copiedBytes: number;
  copyingMs: number;
  /** Files and folders beyond those that a large repository tracks. A folder that would exceed it is left out. */
  entries: number;
  /** Repositories are copied like plain folders up to this total, so that undo needs nothing from their `.git`. */
  smallFiles: number;
  smallBytes: number;
}

export const SCAN_LIMITS: ScanLimits = {
  fileBytes: 16 * MB,
  copiedBytes: 256 * MB,
  copyingMs: 10_000,
  entries: 100_000,
  smallFiles: 2000,
  smallBytes: 32 * MB,
};

export function isUnchanged(known: Stamp, stat: Stamp): boolean {
  return (
    known.ctimeMs === stat.ctimeMs &&
    known.mtimeMs === stat.mtimeMs &&
    known.size === stat.size &&
    known.ino === stat.ino &&
    known.mode === stat.mode
  );
}

/** Whether another write could still get the same timestamps. Some file systems count only whole seconds. */
export function isRacy({ ctimeMs, mtimeMs }: Stamp, inspectedMs: number): boolean {
  const tickMs = mtimeMs % 1000 === 0 && ctimeMs % 10 === 0 ? 2100 : 25;
  return [ctimeMs, mtimeMs].some((time) => Math.abs(inspectedMs - time) < tickMs) || ctimeMs > inspectedMs;
}

export function stampOf({ ctimeMs, mtimeMs, size, ino, mode }: Stamp): Stamp {
  return { ctimeMs, mtimeMs, size, ino, mode };
}
