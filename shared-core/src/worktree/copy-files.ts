// Copies a checkout's files: as clones where the file system has them, and never as links, through which a write
// would reach the original. It is synchronous, which is several times faster, so large jobs run in `copy-worker.ts`.
import * as fs from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { codeOf } from "../base/errors.ts";
import { readGitPointer } from "../config/checkout.ts";
import { type Repository } from "../workspace/git/repository.ts";
import { isRebuilt } from "../workspace/journal/rebuilt-folders.ts";
import { followLinks, isWithin } from "../workspace/path-policy.ts";
import { mayNameItsFolder, mendText, type Move, movePath } from "./mend-paths.ts";

export interface CopyJob extends Move {
  repository: Repository;
  /** StemCode's home, which may lie in the checkout. */
  home: string;
  /** What git ignores, by name. A folder stands for all that it holds. */
  ignored: string[];
}

/** `installed` is a folder that a tool rebuilds, and `git` a repository's own folder. */
type Kind = "source" | "ignored" | "installed" | "git";

/** How much ignored data, dependencies aside, is copied where it cannot be cloned. */
const IGNORED_BYTES = 1024 ** 3;
const SMALL_FILE = 1024 ** 2;
/** Faults of one file. Any other, such as a full disk, ends the copy. */
const UNREADABLE = /^(EACCES|EPERM|EBUSY|ELOOP|ENAMETOOLONG|ENOTDIR|EISDIR)$/;
/** These build folders name the original's sources all through, so the tool has to make them again. */
const BOUND_TO_SOURCES = ["CMakeCache.txt", "meson-private"];

export interface Copier {
  /** Copies what is at this name, less the folders of dependencies. */
  copy(name: string): void;
  /** Copies the folders that `copy` passed over. */
  copyDependencies(): void;
  /** Copies a part of a git folder. */
  copyGit(source: string, target: string): void;
  /** The names of what was too large or could not be read. */
  leftOut: string[];
}

export function createCopier(job: CopyJob): Copier {
  const ignored = new Set(job.ignored);
  const dependencies: string[] = [];
  const leftOut: string[] = [];
  let room = IGNORED_BYTES;

  function copyEntry(source: string, target: string, name: string, outer: Kind, beside: string[]): void {
    try {
      const stat = fs.lstatSync(source);
      const kind = outer === "source" && ignored.has(name) ? "ignored" : outer;
      if (stat.isDirectory()) copyFolder(source, target, name, kind, beside);
      else if (stat.isSymbolicLink()) copyLink(source, target, kind);
      else if (stat.isFile()) copyFile(source, target, name, kind, stat);
    } catch (error) {
      const code = codeOf(error) ?? "";
      if (code !== "ENOENT" && !UNREADABLE.test(code)) throw error;
      // It was deleted meanwhile, unless its name is not UTF-8.
      if (code !== "ENOENT" || name.includes("\ufffd")) leftOut.push(name);
    }
  }

  function copyFolder(source: string, target: string, name: string, outer: Kind, beside: string[]): void {
    const names = fs.readdirSync(source);
    const pointer = name && names.includes(".git") ? readGitPointer(source) : undefined;
    const isOtherWorktree = pointer !== undefined && fs.existsSync(join(pointer, "commondir"));
    if (source === job.home || isOtherWorktree) return;
    let kind = basename(source) === ".git" ? "git" : outer;
    const isInstalled = names.includes("pyvenv.cfg") || basename(source) === "node_modules";
    if (kind === "source" && isInstalled) kind = "installed";
    if (kind === "ignored" && isRebuilt(source, names, beside)) {
      const isStale = basename(source) === "__pycache__" || /^\.stemcode\/(cache|logs)$/.test(name);
      if (!isStale && !BOUND_TO_SOURCES.some((marker) => names.includes(marker))) dependencies.push(name);
      return;
    }
    // The owner must be able to fill it, and to remove it later.
    fs.mkdirSync(target, { recursive: true, mode: fs.statSync(source).mode | 0o700 });
    for (const entry of names) {
      if (entry === ".git" && !name) continue;
      if (kind === "git" && (entry.endsWith(".lock") || (entry === "worktrees" && names.includes("HEAD"))))
        continue;
      copyEntry(source + sep + entry, target + sep + entry, name ? `${name}/${entry}` : entry, kind, names);
    }
  }

  function copyLink(source: string, target: string, kind: Kind): void {
    const text = fs.readlinkSync(source);
    const place = resolve(dirname(source), text);
    // A link that git tracks stays as it is, or it would show as a change.
    const isKept = kind === "source" || (!isAbsolute(text) && isWithin(job.from, place));
    const real =
      isKept || isWithin(job.from, place) ? place : join(followLinks(dirname(place)), basename(place));
    const isFolder =
      process.platform === "win32" && fs.statSync(source, { throwIfNoEntry: false })?.isDirectory();
    fs.rmSync(target, { force: true });
    const mended = isWithin(job.from, real) ? movePath(job, real) : place;
    fs.symlinkSync(isKept ? text : mended, target, isFolder ? "junction" : "file");
  }

  function copyFile(source: string, target: string, name: string, kind: Kind, stat: fs.Stats): void {
    if (name.endsWith("/.git")) return copyPointer(source, target);
    const mended = stat.size < SMALL_FILE ? mend(source, name, kind) : undefined;
    if (mended) return fs.writeFileSync(target, mended, { mode: stat.mode });
    const { COPYFILE_FICLONE, COPYFILE_FICLONE_FORCE, COPYFILE_EXCL } = fs.constants;
    const fits = kind !== "ignored" || stat.size < SMALL_FILE || stat.size <= room;
    if (kind === "ignored" && fits) room -= stat.size;
    try {
      fs.copyFileSync(source, target, COPYFILE_EXCL | (fits ? COPYFILE_FICLONE : COPYFILE_FICLONE_FORCE));
    } catch (error) {
      if (codeOf(error) !== "EEXIST") {
        if (fits) throw error;
        return void leftOut.push(name);
      }
      // The first files were copied when the session opened, and are being read.
      if (Math.abs(fs.lstatSync(target).mtimeMs - stat.mtimeMs) < 1) return;
      fs.rmSync(target);
      fs.copyFileSync(source, target, COPYFILE_FICLONE);
    }
    // Build tools and Python's caches go by these.
    fs.utimesSync(target, stat.atimeMs / 1000, stat.mtimeMs / 1000);
  }

  function mend(source: string, name: string, kind: Kind): Buffer | undefined {
    // Without this setting a repository's working tree is the folder that holds its `.git`.
    if (kind === "git" && /(^|\/)config(\.worktree)?$/.test(name))
      return Buffer.from(fs.readFileSync(source, "latin1").replace(/^\s*worktree\s*=.*\n?/gim, ""), "latin1");
    return kind === "installed" && mayNameItsFolder(name)
      ? mendText(job, fs.readFileSync(source))
      : undefined;
  }

  /** A submodule's `.git` file. One that leads to a repository which is not copied is left out. */
  function copyPointer(source: string, target: string): void {
    const place = readGitPointer(dirname(source)) ?? "";
    const { gitDir } = job.repository;
    const moved = isWithin(gitDir, place)
      ? join(job.to, ".git", relative(gitDir, place))
      : movePath(job, place);
    if (moved !== place)
      fs.writeFileSync(target, `gitdir: ${relative(dirname(target), moved).replaceAll(sep, "/")}\n`);
  }

  const copyName = (name: string, kind: Kind) =>
    copyEntry(join(job.from, name), join(job.to, name), name, kind, []);
  return {
    leftOut,
    copy: (name) => copyName(name, "source"),
    copyDependencies: () => dependencies.splice(0).forEach((name) => copyName(name, "installed")),
    copyGit: (source, target) => copyEntry(source, target, `.git/${basename(source)}`, "git", []),
  };
}
