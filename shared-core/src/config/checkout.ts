// Gives each working folder an id that follows it through renames. Sessions, journals, trust and caches are stored
// under these ids. The records are in StemCode's home, and nothing is written into the folder itself:
//
//   checkouts/ID.json                 a `CheckoutRecord`
//   checkouts/at-PATHHASH             the id of the checkout that was last seen at a path
//   checkouts/folder-INODE-BIRTHTIME  the id of the checkout that is this very folder
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import { parseJson } from "../base/fallible.ts";
import { listEntries } from "../system/list-entries.ts";
import { readSmallFile, resolveLinks } from "../system/look-up.ts";
import { type FolderIdentity, identifyFolder, isStillAt } from "./folder-identity.ts";
import { hashName } from "../system/home.ts";

/** One working tree of a project. It has its own sessions, journal and write lock. */
export interface Checkout {
  id: string;
  root: string;
  /** Where it was before it was renamed or moved. What was stored then names these paths. */
  formerRoots: string[];
}

interface CheckoutRecord extends Checkout {
  version: 1;
  folder: FolderIdentity;
}

const pathEntry = (root: string) => `at-${hashName(root)}`;
const folderEntry = ({ inode, born }: FolderIdentity) => `folder-${inode}-${born}`;

/** A checkout as it was last seen. Undefined for an id that only version 0.1.0 has used. */
export function readCheckout(home: string, id: string): CheckoutRecord | undefined {
  const record = parseJson<CheckoutRecord>(id && readSmallFile(join(home, "checkouts", `${id}.json`)));
  return record?.id === id && record.folder && Array.isArray(record.formerRoots) ? record : undefined;
}

function followEntry(home: string, entry: string): CheckoutRecord | undefined {
  return readCheckout(home, readSmallFile(join(home, "checkouts", entry)));
}

function writeRecord(home: string, record: CheckoutRecord): void {
  const folder = join(home, "checkouts");
  const temporary = join(folder, `${process.pid}.tmp`);
  // The record goes last: it is what marks the id as taken, and must not be there without a way to find it.
  const files = {
    [pathEntry(record.root)]: record.id,
    [folderEntry(record.folder)]: record.id,
    [`${record.id}.json`]: `${JSON.stringify(record)}\n`,
  };
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    for (const [name, text] of Object.entries(files)) {
      writeFileSync(temporary, text, { mode: 0o600 });
      renameSync(temporary, join(folder, name));
    }
  } catch {
    // The next look comes to the same id. Whatever is then stored under it reports the full or read-only disk.
  }
}

/** The record of the folder at `root`, brought up to date if the folder was last seen elsewhere. */
function findRecord(home: string, root: string): CheckoutRecord | undefined {
  const folder = identifyFolder(root);
  const here = followEntry(home, pathEntry(root));
  if (here?.root === root && (!folder || isStillAt(root, here.folder))) return here;
  // An inode alone proves nothing, since a new folder often gets that of a deleted one.
  const known = folder && folder.born !== "0" ? followEntry(home, folderEntry(folder)) : undefined;
  // A snapshot of a whole file system has the same inodes and times, but the original is still in its place.
  if (!known || (known.root !== root && isStillAt(known.root, known.folder))) return undefined;
  const formerRoots = [...new Set([...known.formerRoots, known.root])].filter((path) => path !== root);
  const moved = { ...known, root, formerRoots };
  writeRecord(home, moved);
  return moved;
}

/** The first folder at a path gets the path's hash, under which version 0.1.0 stored everything. */
function chooseId(home: string, root: string): string {
  const first = hashName(root);
  return readCheckout(home, first) ? hashName(JSON.stringify([root, identifyFolder(root)])) : first;
}

/** The checkout at a path. One that is new to StemCode gets the id that `rememberCheckout` would record. */
export function findCheckout(home: string, path: string): Checkout {
  const root = resolveLinks(path);
  return findRecord(home, root) ?? { id: chooseId(home, root), root, formerRoots: [] };
}

/** As `findCheckout`, and from now on the folder is recognised under any name. Call it before storing anything. */
export function rememberCheckout(home: string, path: string): Checkout {
  const checkout = findCheckout(home, path);
  const folder = "folder" in checkout ? undefined : identifyFolder(checkout.root);
  if (folder) writeRecord(home, { version: 1, ...checkout, folder });
  return checkout;
}

/**
 * Whether a checkout's folder is gone from its place, even if another has its name now. It is first looked for
 * under a new name beside the old one, and in the current folder.
 */
export function isCheckoutMissing(home: string, id: string): boolean {
  const record = readCheckout(home, id);
  if (!record || isStillAt(record.root, record.folder)) return false;
  const parent = dirname(record.root);
  const beside = listEntries(parent).flatMap((entry) =>
    entry.isDirectory() ? join(parent, entry.name) : [],
  );
  const found = [process.cwd(), ...beside].find(
    (path) => identifyFolder(path)?.inode === record.folder.inode,
  );
  return !found || findCheckout(home, found).id !== id;
}

/** Where a `.git` file in this folder points, as in a submodule or a linked git worktree. */
export function readGitPointer(folder: string): string | undefined {
  const pointer = /^gitdir: (.+)/.exec(readSmallFile(join(folder, ".git")))?.[1];
  return pointer && resolve(folder, pointer);
}

/** The main working tree of a linked git worktree. The repository must name the worktree too, or any folder could claim it. */
function findMainWorktree(root: string): string | undefined {
  const pointer = readGitPointer(root);
  if (!pointer) return undefined;
  const gitDir = resolveLinks(pointer);
  const main = dirname(dirname(dirname(gitDir)));
  const named = resolveLinks(resolve(gitDir, readSmallFile(join(gitDir, "gitdir")).trim()));
  return dirname(gitDir) === join(main, ".git", "worktrees") && named === join(root, ".git")
    ? main
    : undefined;
}

/** The part of a worktree's record that says where it came from. `worktree/record.ts` has the rest. */
export interface WorktreeOrigin {
  name: string;
  checkoutId: string;
  /** From the top of the repository down to the checkout. */
  subfolder: string;
}

/** Where a session's worktree is, and the checkout that it is a copy of. Each `top` is that of a repository. */
export interface WorktreePlace {
  id: string;
  name: string;
  root: string;
  top: string;
  checkoutRoot: string;
  checkoutTop: string;
  /** The folder of StemCode's records of it. */
  state: string;
  /** The git objects that its repository borrows. */
  objects: string;
  record: WorktreeOrigin;
}

export function readWorktree(home: string, id: string): WorktreePlace | undefined {
  const folder = join(resolveLinks(home), "worktrees", id);
  const state = join(folder, ".state");
  try {
    const record = JSON.parse(readFileSync(join(state, "worktree.json"), "utf8")) as WorktreeOrigin;
    const { name, subfolder } = record;
    const checkoutRoot = readCheckout(home, record.checkoutId)!.root;
    const checkoutTop = resolve(checkoutRoot, relative(join(sep, subfolder), sep));
    const [top, objects] = [join(folder, name), join(state, "store", "objects")];
    return { id, name, root: join(top, subfolder), top, checkoutRoot, checkoutTop, state, objects, record };
  } catch {
    return undefined;
  }
}

/** The session's worktree that a folder is in, if any. */
export function findWorktree(home: string, path: string): WorktreePlace | undefined {
  const [first, id] = relative(resolveLinks(home), resolveLinks(path)).split(sep);
  return first === "worktrees" && id ? readWorktree(home, id) : undefined;
}

/** The id of the project that a checkout belongs to. Git's linked worktrees, and ours, share that of their original. */
export function findProjectId(home: string, given: string): string {
  const path = findWorktree(home, given)?.checkoutRoot ?? given;
  return findCheckout(home, findMainWorktree(resolveLinks(path)) ?? path).id;
}
