// Questions about a path that may be missing or unreadable. None of them throws.
import { readFileSync, realpathSync, type Stats, statSync } from "node:fs";
import { orUndefined } from "../base/fallible.ts";

export function tryStat(path: string): Stats | undefined {
  return orUndefined(() => statSync(path, { throwIfNoEntry: false }));
}

export const isFolder = (path: string): boolean => tryStat(path)?.isDirectory() ?? false;

/** The path with its links followed, or as it is if it does not exist. */
export const resolveLinks = (path: string): string => orUndefined(() => realpathSync.native(path)) ?? path;

/** Empty when the file is missing, unreadable or over 1 MB, or is a pipe that would block the read. */
export function readSmallFile(path: string): string {
  const stat = tryStat(path);
  if (!stat?.isFile() || stat.size >= 1024 * 1024) return "";
  return orUndefined(() => new TextDecoder().decode(readFileSync(path))) ?? "";
}
