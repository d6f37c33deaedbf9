// A copy of a git folder as it was before a command. It is a repository itself, so git can read the earlier state
// from it. Objects never change, so they are hard links, and a huge repository takes no room.
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { codeOf } from "../../../base/errors.ts";
import { cloneOrCopy, measureDisk } from "../file-bytes.ts";
import { createPacer } from "../pacer.ts";
import { isRacy } from "../scan-limits.ts";
import { inspect } from "../version.ts";

/** What a git folder holds. Names are relative to it, with forward slashes; a `.git` file has the empty name. */
export interface Listing {
  /** The files that can change, each with a stamp. The stamp is empty when it is too recent to be relied on. */
  files: Map<string, string>;
  folders: Map<string, ListedFolder>;
}

interface ListedFolder {
  stamp: string;
  mode: number;
  /** The names of the files of objects directly in it. */
  objects: string[];
  others: string[];
}

const OBJECT_FILE =
  /(^|\/)(objects\/([0-9a-f]{2}\/[0-9a-f]{38,}|pack\/[\w-]+\.(pack|idx|rev|promisor|mtimes))|lfs\/objects\/..\/..\/[0-9a-f]{64})$/;
/** Locks, half-written files, and indexes of objects that git rebuilds. */
const DISPOSABLE =
  /\.lock$|(^|\/)(lfs\/(tmp|incomplete)|objects\/(info\/commit-graphs?|(pack\/|..\/)?(\.?tmp|multi-pack-index|.*\.bitmap)[^/]*))$/;

/** Git cannot work with its refs, index or newest objects read-only, so these may be copied beyond the budget. */
const ESSENTIAL_BYTES = 256 * 1024 * 1024;
const SMALL_OBJECT_BYTES = 1024 * 1024;

export const EMPTY_LISTING: Listing = { files: new Map(), folders: new Map() };

const inFolder = (folder: string, name: string) => (folder ? `${folder}/${name}` : name);

/** Reads again only the folders that changed since `known`. */
export function listGitFolder(root: string, known = EMPTY_LISTING): Listing {
  const listing: Listing = { files: new Map(), folders: new Map() };
  const now = Date.now();
  // An array's iterator reaches what is added on the way.
  const queue = [""];
  for (const name of queue) {
    const stat = inspect(join(root, name));
    if (typeof stat !== "object") continue;
    const stamp = isRacy(stat, now) ? "" : `${stat.ino}:${stat.size}:${stat.ctimeMs}`;
    if (stat.isFile() || stat.isSymbolicLink()) listing.files.set(name, stamp);
    if (!stat.isDirectory()) continue;
    const old = known.folders.get(name);
    const folder =
      stamp && old?.stamp === stamp ? old : { stamp, mode: stat.mode, ...readFolder(root, name) };
    listing.folders.set(name, folder);
    for (const child of folder.others) queue.push(child);
  }
  return listing;
}

function readFolder(root: string, folder: string): Pick<ListedFolder, "objects" | "others"> {
  const found = { objects: [] as string[], others: [] as string[] };
  try {
    for (const entry of fs.readdirSync(join(root, folder), { withFileTypes: true })) {
      const name = inFolder(folder, entry.name);
      if (entry.isFile() && OBJECT_FILE.test(name)) found.objects.push(name);
      else if (!DISPOSABLE.test(name)) found.others.push(name);
    }
  } catch {
    // What cannot be listed cannot be deleted by a command either.
  }
  return found;
}

/** The files that may differ between the two listings. */
export function findChangedFiles(before: Listing, after: Listing): string[] {
  const names = new Set([...before.files.keys(), ...after.files.keys()]);
  return [...names].filter(
    (name) => !before.files.get(name) || before.files.get(name) !== after.files.get(name),
  );
}

/** The files of objects that are in `listing` and not in `other`. */
export function findObjectsNotIn(listing: Listing, other: Listing): string[] {
  return [...listing.folders].flatMap(([name, folder]) => {
    if (other.folders.get(name) === folder) return [];
    const there = new Set(other.folders.get(name)?.objects);
    return folder.objects.filter((object) => !there.has(object));
  });
}

export interface Mirror {
  path: string;
  listing: Listing;
  /** The files that there was no room to copy. */
  unheld: Set<string>;
  /** The sizes of the files that take room of their own. */
  copied: Map<string, number>;
}

export function createMirror(path: string): Mirror {
  fs.rmSync(path, { recursive: true, force: true });
  fs.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  return { path, listing: EMPTY_LISTING, unheld: new Set(), copied: new Map() };
}

/**
 * Makes the mirror equal to `source`. Its cost follows what changed since the last time. `budgetBytes` limits the
 * copies that it makes where hard links and clones are not possible, as on another disk.
 */
export async function updateMirror(mirror: Mirror, source: string, budgetBytes: number): Promise<void> {
  const { path, listing: old, unheld, copied } = mirror;
  const listing = listGitFolder(source, old);
  const pacer = createPacer();
  const changed = findChangedFiles(old, listing);
  const goneFolders = [...old.folders.keys()].filter((name) => !listing.folders.has(name));
  for (const name of [...goneFolders, ...changed, ...findObjectsNotIn(old, listing)]) {
    if (inspect(join(path, name))) fs.rmSync(join(path, name), { recursive: true, force: true });
    unheld.delete(name);
    copied.delete(name);
  }
  for (const [name, { mode }] of listing.folders) {
    if (old.folders.has(name)) continue;
    fs.mkdirSync(join(path, name), { recursive: true });
    fs.chmodSync(join(path, name), mode | 0o700);
  }
  const toCopy = [...unheld, ...changed.filter((name) => listing.files.has(name))];
  for (const name of findObjectsNotIn(listing, old)) {
    if (pacer.due()) await pacer.pause();
    if (!attempt(() => fs.linkSync(join(source, name), join(path, name)))) toCopy.push(name);
  }

  let used = [...copied.values()].reduce((sum, size) => sum + size, 0);
  const sized = toCopy.flatMap((name) => {
    const stat = inspect(join(source, name));
    return typeof stat === "object" ? { name, stat, isObject: Number(!listing.files.has(name)) } : [];
  });
  const limit = sized.length > 0 ? Math.min(budgetBytes, used + measureDisk(path).free / 2) : 0;
  for (const { name, stat, isObject } of sized.sort(
    (a, b) => a.isObject - b.isObject || a.stat.size - b.stat.size,
  )) {
    if (pacer.due()) await pacer.pause();
    const [from, to] = [join(source, name), join(path, name)];
    const isEssential = !isObject || stat.size <= SMALL_OBJECT_BYTES;
    const fits = used + stat.size <= (isEssential ? Math.max(limit, ESSENTIAL_BYTES) : limit);
    unheld.delete(name);
    if (stat.isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(from), to);
    else if (fits && attempt(() => cloneOrCopy(from, to))) {
      copied.set(name, stat.size);
      used += stat.size;
    } else if (!attempt(() => fs.copyFileSync(from, to, fs.constants.COPYFILE_FICLONE_FORCE)))
      unheld.add(name);
  }
  mirror.listing = listing;
}

/** False when it failed. A file that has gone meanwhile needs no copy. */
function attempt(act: () => void): boolean {
  try {
    act();
    return true;
  } catch (error) {
    return codeOf(error) === "ENOENT";
  }
}

/** Gives a file of objects a second name, or copies it to another disk. A file that is there already stays. */
export function linkOrCopy(from: string, to: string): void {
  if (inspect(to)) return;
  fs.mkdirSync(dirname(to), { recursive: true });
  if (attempt(() => fs.linkSync(from, to))) return;
  // Git must never see half of one.
  const temporary = join(dirname(to), `tmp_stemcode_${process.pid}`);
  cloneOrCopy(from, temporary);
  fs.renameSync(temporary, to);
}
