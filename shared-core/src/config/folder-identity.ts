// Recognises a folder by what the file system knows of it, which survives a rename and is not copied with it.
import { type BigIntStats, realpathSync, statfsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { orUndefined } from "../base/fallible.ts";

export interface FolderIdentity {
  inode: string;
  /** When it was made, in nanoseconds, or `0` where that is not kept. It tells a folder from one that reuses its inode. */
  born: string;
}

/**
 * Linux file systems on which one folder can get another inode (after a remount) or another birth time (when an
 * overlay first copies it up): FAT, exFAT, FUSE, CIFS, SMB2, 9P and overlayfs, as numbered in `linux/magic.h`.
 */
const UNSTABLE = new Set([0x4d44, 0x2011bab0, 0x65735546, 0xff534d42, 0xfe534d42, 0x01021997, 0x794c7630]);

function statOf(path: string): BigIntStats | undefined {
  return orUndefined(() => statSync(path, { bigint: true }));
}

/** Undefined when no folder is there. */
export function identifyFolder(path: string): FolderIdentity | undefined {
  const stat = statOf(path);
  if (!stat?.isDirectory()) return undefined;
  // Without `statx`, Node gives the change time as the birth time of everything.
  const isChangeTime = (other?: BigIntStats) => other?.birthtimeNs === other?.ctimeNs;
  const unknown = isChangeTime(stat) && ["/", homedir()].map(statOf).every(isChangeTime);
  return { inode: `${stat.ino}`, born: unknown ? "0" : `${stat.birthtimeNs}` };
}

/** Whether the folder that was seen at `path` is still there. A link that leads to its new place does not count. */
export function isStillAt(path: string, seen: FolderIdentity): boolean {
  const now = identifyFolder(path);
  if (!now || realpathSync.native(path) !== path) return false;
  const [sameInode, sameBirth] = [now.inode === seen.inode, now.born === seen.born];
  if (sameInode === sameBirth) return sameInode;
  return process.platform === "linux" && UNSTABLE.has(statfsSync(path).type >>> 0);
}
