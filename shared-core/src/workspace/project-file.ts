// Files through which a project speaks to the agent: instructions, profiles, skills, commands and memory.
import { basename, dirname, join } from "node:path";
import { readEntries } from "../system/list-entries.ts";
import { readUserFile } from "../system/read-text.ts";
import { messageOf, StemError } from "../base/errors.ts";
import { isWithin, type PathPolicy } from "./path-policy.ts";

/** Told of a file that is skipped, in a sentence that names it. */
export type Report = (problem: string) => void;

/** The path as it is spelled on disk, whatever the letter case of its last part. */
export function findIgnoringCase(path: string): string | undefined {
  const name = basename(path);
  const names = readEntries(dirname(path)).map((entry) => entry.name);
  const found = names.includes(name)
    ? name
    : names.find((entry) => entry.toLowerCase() === name.toLowerCase());
  return found && join(dirname(path), found);
}

/** Throws if a link leads somewhere private: a cloned repository could point one at any of the user's files. */
export function refusePrivateLink(paths: PathPolicy, path: string): void {
  const target = paths.resolve(path);
  // Links in StemCode's home are the user's own.
  if (target === path || (isWithin(paths.home, path) && !isWithin(paths.home, paths.root))) return;
  const { inside, secret, hidden, git } = paths.classify(target);
  if (inside && !secret && !hidden && !git) return;
  throw new StemError(
    "refused",
    `${paths.display(path)} is a link to a private file or out of the workspace, so it is not used.`,
  );
}

/** A file's trimmed text. One that cannot be used is reported; one that is missing or hidden from the agent is not. */
export function readProjectText(
  paths: PathPolicy,
  path: string | undefined,
  report: Report,
): string | undefined {
  if (path === undefined || paths.classify(path).hidden) return undefined;
  try {
    refusePrivateLink(paths, path);
    return readUserFile(path)?.trim() || undefined;
  } catch (error) {
    report(messageOf(error));
    return undefined;
  }
}

/** Where StemCode may write a file of its own. No link may lead it elsewhere, even inside the workspace. */
export function locateOwnFile(paths: PathPolicy, name: string): string {
  const path = join(paths.root, ".stemcode", name);
  if (paths.resolve(path) === path) return path;
  throw new StemError(
    "refused",
    `.stemcode/${name} is behind a link, so StemCode does not write it. Remove the link.`,
  );
}
