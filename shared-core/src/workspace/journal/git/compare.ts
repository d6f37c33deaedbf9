// Compares a git folder with its mirror, and keeps in the session's store whatever undo will need.
import { randomUUID } from "node:crypto";
import { join, resolve } from "node:path";
import { readSmallFile } from "../../../system/look-up.ts";
import { isDiskFull } from "../file-bytes.ts";
import { inspect } from "../version.ts";
import type { GitChange } from "./change.ts";
import type { GitCommands } from "./command-line.ts";
import { compareFiles } from "./compare-files.ts";
import { compareRefs, type Found } from "./compare-refs.ts";
import { classify, listSubmodules } from "./folder-parts.ts";
import type { GitStore } from "./git-store.ts";
import { findChangedFiles, findObjectsNotIn, type Listing, listGitFolder, type Mirror } from "./mirror.ts";
import { copyGitFolder } from "./move-folder.ts";
import { listEndangered } from "./needed-objects.ts";
import { fingerprintOf, MAIN, prefixOf, readSnapshot, type Snapshot } from "./snapshot.ts";
import { summarizeFolder } from "./summaries.ts";

export interface CompareContext {
  store: GitStore;
  commands: GitCommands;
  /** Whether the working tree with this `.git` entry and this git folder is the workspace's. */
  isOwn(entry: string, gitDir: string): boolean;
  /** How the user knows the working tree with this `.git` entry. Undefined for the workspace's own. */
  nameTree(entry: string): string | undefined;
}

/** Records that a git folder, or a `.git` file, was created, deleted or replaced. `copy` is how it was. */
export async function recordFolder(
  store: GitStore,
  folder: string,
  what: string,
  copy?: { path: string; unheld: string[] },
): Promise<GitChange> {
  const batch = randomUUID();
  const fingerprint = async (path: string, lender?: string) =>
    fingerprintOf(
      path,
      inspect(join(path, "objects")) && (await readSnapshot(path, lender).catch(() => undefined)),
    );
  const before = { slot: `${batch}-before`, fingerprint: copy && (await fingerprint(copy.path, folder)) };
  const after = { slot: `${batch}-after`, fingerprint: await fingerprint(folder) };
  if (copy && before.fingerprint) copyGitFolder(copy.path, store.pathOf(before.slot));
  // What is left when a command empties the folder, or deletes a part that git needs.
  const exists =
    after.fingerprint !== undefined && [folder, join(folder, "HEAD")].some((path) => readSmallFile(path));
  const summary = summarizeFolder(what, before.fingerprint !== undefined, exists);
  return { kind: "folder", id: batch, folder, batch, before, after, summary, unheld: copy?.unheld };
}

/** `replaced` says that another folder has taken the mirrored one's place. */
export async function compareWithMirror(
  mirror: Mirror,
  root: string,
  replaced: boolean,
  context: CompareContext,
): Promise<GitChange[]> {
  const { store, commands } = context;
  const listings: [Listing, Listing] = [mirror.listing, listGitFolder(root, mirror.listing)];
  const changed = findChangedFiles(...listings).filter((name) => !mirror.unheld.has(name));
  const lost = findObjectsNotIn(...listings).filter((name) => !mirror.unheld.has(name));
  const place = context.nameTree(root);
  const below = (names: Iterable<string>, prefix: string) =>
    [...names].filter((name) => name.startsWith(prefix)).map((name) => name.slice(prefix.length));
  const whole = (prefix: string, what: string) =>
    recordFolder(store, resolve(root, prefix), what, {
      path: resolve(mirror.path, prefix),
      unheld: below(mirror.unheld, prefix),
    });

  /** One repository, then its submodules. `where` is absent for the workspace's own. */
  async function compare(prefix: string, where: string | undefined, ownsMain: boolean): Promise<GitChange[]> {
    const folder = resolve(root, prefix);
    const submodules = [...new Set(listings.flatMap((listing) => listSubmodules(listing, prefix)))];
    const own = (names: Iterable<string>) =>
      below(
        [...names].filter((name) => !submodules.some((inner) => name.startsWith(inner))),
        prefix,
      );
    const names = own(changed).filter((name) => classify(name).part !== "scratch");
    const changes: GitChange[] = [];
    if (names.length > 0 || own(lost).length > 0) {
      const [before, after] = await Promise.all([
        readSnapshot(resolve(mirror.path, prefix), folder),
        readSnapshot(folder),
      ]);
      if (!before || !after) return [await whole(prefix, `the repository${where ? ` in ${where}` : ""}`)];
      const all = own(new Set(listings.flatMap(({ files }) => [...files.keys()])));
      const { worktrees, foreign, createdOrDeleted } = sortWorktrees(before, after, ownsMain, context);
      const comparison = { before, after, commands, worktrees, foreign };
      const found = [
        ...(await compareRefs(comparison)),
        ...(await compareFiles(comparison, { all, changed: names }, store)),
      ];
      if (own(lost).length > 0) {
        const kept = [store.keepFiles(before.folder, own(lost))];
        found.push({ kind: "objects", kept, summary: "Removed or repacked stored objects" });
      }
      const endangered = await listEndangered(found, before, store);
      const slot = await store.keepObjects([before.folder, folder], endangered, after.refs.values());
      const batch = randomUUID();
      const toChange = ({ summary, kept = [], ...rest }: Found): GitChange => {
        const within = [where, rest.worktree && `the worktree ${rest.worktree}`].filter(Boolean).join(", ");
        const located = summary && (within ? `${summary} (in ${within})` : summary);
        return {
          ...rest,
          id: randomUUID(),
          folder,
          batch,
          summary: located,
          kept: slot ? [...kept, slot] : kept,
        };
      };
      // A deleted worktree's branch is restored before it, and a new one's is removed after it.
      const isNew = (name: string) => after.heads.has(name);
      const describe = (name: string) => whole(prefix + prefixOf(name), `the worktree ${name}`);
      for (const name of createdOrDeleted.filter((worktree) => !isNew(worktree)))
        changes.push(await describe(name));
      changes.push(...found.map(toChange));
      for (const name of createdOrDeleted.filter(isNew)) changes.push(await describe(name));
    }
    for (const inner of submodules) {
      const name = inner.slice(prefix.length, -1).replace(/^(worktrees\/[^/]+\/)?modules\//, "");
      const { worktree } = classify(inner.slice(prefix.length));
      const gitDir = resolve(folder, prefixOf(worktree));
      const isOwn = worktree === MAIN ? ownsMain : context.isOwn(readEntryOf(gitDir), gitDir);
      if (isOwn) changes.push(...(await compare(inner, `the submodule ${name}`, true)));
    }
    return changes;
  }

  if (!listings.every(({ folders }) => folders.has("")) || replaced) {
    const isPointer = listings.every(({ folders }) => !folders.has(""));
    if (isPointer && readSmallFile(mirror.path) === readSmallFile(root)) return [];
    const what = isPointer ? "the link to the repository" : "the repository";
    return [await whole("", `${what}${place ? ` in ${place}` : ""}`)];
  }
  return compare("", place, context.isOwn(root, root)).catch(async (error: unknown) => {
    if (isDiskFull(error)) throw error;
    // Git cannot read some part of it, such as an index that was overwritten.
    return [await whole("", `the repository${place ? ` in ${place}` : ""}`)];
  });
}

/** The `.git` file of the linked worktree that this folder belongs to. */
const readEntryOf = (gitDir: string) => resolve(gitDir, readSmallFile(join(gitDir, "gitdir")).trim());

function sortWorktrees(before: Snapshot, after: Snapshot, ownsMain: boolean, context: CompareContext) {
  const sorted = { worktrees: [] as string[], foreign: [] as string[], createdOrDeleted: [] as string[] };
  for (const name of new Set([...before.heads.keys(), ...after.heads.keys()])) {
    const gitDir = resolve(after.folder, prefixOf(name));
    const entry = readEntryOf(after.heads.has(name) ? gitDir : join(before.folder, prefixOf(name)));
    const isOwn = name === MAIN ? ownsMain : context.isOwn(entry, gitDir);
    if (before.heads.has(name) && after.heads.has(name)) sorted[isOwn ? "worktrees" : "foreign"].push(name);
    // One outside the workspace was made or removed by someone else, unless the line says otherwise.
    else if (
      isOwn ||
      (context.commands.some((words) => words.includes("worktree")) &&
        !(after.heads.has(name) && inspect(entry)))
    )
      sorted.createdOrDeleted.push(name);
    else sorted.foreign.push(name);
  }
  return sorted;
}
