import * as fs from "node:fs";
import { dirname, join, resolve } from "node:path";
import { readSmallFile } from "../../system/look-up.ts";
import { openRepository } from "../../workspace/git/repository.ts";
import { runGit } from "../../workspace/git/run-git.ts";
import { isWithin } from "../../workspace/path-policy.ts";
import { keepExisting } from "./layout.ts";

type Entry =
  | { type: "file"; bytes: Buffer; mode: number }
  | { type: "link"; target: string }
  | { type: "folder"; entries: Map<string, Entry> }
  | { type: "other" };

/** The guarded files of git folders, by inode so that a repository keeps its hooks when it is moved. */
export interface GitState {
  folders: Map<string, Map<string, Entry>>;
  /** The text of `.git` files, which say where a worktree's or submodule's folder is. */
  pointers: Map<string, string>;
}

const CONFIGS = ["config", "config.worktree"];
const MAX_FILE_BYTES = 64 * 1024 * 1024;
const RUNS_PROGRAM = new RegExp(
  `^(${[
    "core\\.(fsmonitor|hookspath|sshcommand|editor|pager|askpass|gitproxy|alternaterefscommand)",
    "(alias|include|includeif|filter|pager|hook|protocol|browser|man|guitool|instaweb|sendemail)\\..*",
    ".*\\.(command|cmd|textconv|driver|helper|program|external|editor|defaultkeycommand|difffilter|tunnel|browser)",
    "(diff|merge)tool\\..*\\.path",
    "remote\\..*\\.(uploadpack|receivepack|vcs)",
    "uploadpack\\.packobjectshook|gc\\.recentobjectshook|init\\.templatedir",
  ].join("|")})\\n|^submodule\\..*\\.update\\n!`,
  "i",
);

/** Records what must not change. `places` are git folders, and `.git` entries that lead to them. */
export function recordGit(places: string[], writable: string[]): GitState {
  const state: GitState = { folders: new Map(), pointers: new Map() };
  for (const folder of listGitFolders(places, writable)) {
    const entries = ["hooks", "commondir", ...CONFIGS].flatMap((name) => {
      const entry = readEntry(join(folder, name));
      return entry ? [[name, entry] as const] : [];
    });
    state.folders.set(identify(folder), new Map(entries));
  }
  for (const place of places) if (readSmallFile(place)) state.pointers.set(place, readSmallFile(place));
  return state;
}

/** Takes back whatever would make the user's own git run a program. Gives what was reverted, by path. */
export async function restoreGit(
  before: GitState,
  places: string[],
  writable: string[],
): Promise<{ path: string; keys?: string[] }[]> {
  const reverted: { path: string; keys?: string[] }[] = [];
  for (const [path, text] of before.pointers) {
    const now = readEntry(path);
    const inPlace = keepExisting([dirname(path)])[0] === dirname(path);
    if (!inPlace || !now || now.type === "folder" || readSmallFile(path) === text) continue;
    // `git worktree repair` and `git mv` rewrite the pointer, but to a folder that was there before.
    const target = openRepository(dirname(path))?.gitDir;
    if (target && before.folders.has(identify(target))) continue;
    restoreEntry(path, { type: "file", bytes: Buffer.from(text), mode: 0o644 }, (changed) =>
      reverted.push({ path: changed }),
    );
  }
  const folders = listGitFolders(places, writable);
  for (const folder of folders) {
    const old = before.folders.get(identify(folder));
    const report = (path: string) => reverted.push({ path });

    restoreEntry(join(folder, "hooks"), old?.get("hooks"), report);
    const common = resolve(folder, readSmallFile(join(folder, "commondir")).trim());
    const isNewWorktree = !old && dirname(folder) === join(common, "worktrees") && folders.includes(common);
    if (!isNewWorktree) restoreEntry(join(folder, "commondir"), old?.get("commondir"), report);
    for (const name of CONFIGS) {
      const path = join(folder, name);
      const keys = await restoreConfig(path, old?.get(name));
      if (keys === "all") restoreEntry(path, old?.get(name), report);
      else if (keys.length > 0) reverted.push({ path, keys });
    }
  }
  return reverted;
}

/** The git folders, with those of their submodules and worktrees. A link out of `writable` is not followed. */
function listGitFolders(places: string[], writable: string[]): string[] {
  const found = new Set<string>();
  const seen = new Set<string>();
  function visit(path: string): void {
    const [folder] = keepExisting([path]);
    if (!folder || seen.has(folder) || !writable.some((place) => isWithin(place, folder))) return;
    if (!fs.statSync(folder).isDirectory()) return;
    seen.add(folder);
    // A folder that was closed to its owner would keep what was planted in it.
    makeWritable(folder);
    // A submodule's name may have slashes, so folders without a HEAD lie between.
    const isGit = found.has(folder) || fs.existsSync(join(folder, "HEAD"));
    if (isGit) found.add(folder);
    for (const name of isGit ? ["modules", "worktrees"] : fs.readdirSync(folder)) visit(join(folder, name));
  }
  for (const place of places) {
    // With its HEAD moved away, a folder is not a repository now, but it is one again as soon as that is back.
    const isFolder = fs.lstatSync(place, { throwIfNoEntry: false })?.isDirectory();
    if (isFolder && keepExisting([place])[0] === place) {
      found.add(place);
      visit(place);
    }
    const repository = place.endsWith("/.git") ? openRepository(dirname(place)) : undefined;
    for (const path of repository ? [repository.gitDir, repository.commonDir] : []) visit(path);
  }
  return [...found].filter((folder) => writable.some((place) => isWithin(place, folder)));
}

function identify(folder: string): string {
  const { dev, ino } = fs.statSync(folder, { bigint: true });
  return `${dev}:${ino}`;
}

function makeWritable(folder: string): void {
  const { mode, uid } = fs.statSync(folder);
  if ((mode & 0o700) !== 0o700 && uid === process.getuid?.()) fs.chmodSync(folder, mode | 0o700);
}

function readEntry(path: string): Entry | undefined {
  const stat = fs.lstatSync(path, { throwIfNoEntry: false });
  if (!stat) return undefined;
  if (stat.isSymbolicLink()) return { type: "link", target: fs.readlinkSync(path) };
  try {
    if (stat.isFile() && stat.size <= MAX_FILE_BYTES)
      return { type: "file", bytes: fs.readFileSync(path), mode: stat.mode & 0o777 };
    if (!stat.isDirectory()) return { type: "other" };
    const names = fs.readdirSync(path).filter((name) => !name.endsWith(".sample"));
    return {
      type: "folder",
      entries: new Map(names.map((name) => [name, readEntry(join(path, name)) ?? { type: "other" }])),
    };
  } catch {
    return { type: "other" }; // Unreadable, so it equals nothing that was recorded.
  }
}

function isSame(a: Entry | undefined, b: Entry | undefined): boolean {
  if (a?.type === "file" && b?.type === "file") return a.mode === b.mode && a.bytes.equals(b.bytes);
  if (a?.type === "link" && b?.type === "link") return a.target === b.target;
  return a?.type === b?.type;
}

function restoreEntry(path: string, old: Entry | undefined, report: (path: string) => void): void {
  if (fs.lstatSync(path, { throwIfNoEntry: false })?.isDirectory()) makeWritable(path);
  const now = readEntry(path);
  if (now?.type === "folder" && (!old || old.type === "folder")) {
    for (const name of new Set([...now.entries.keys(), ...(old?.entries.keys() ?? [])])) {
      restoreEntry(join(path, name), old?.entries.get(name), report);
    }
  } else if (!isSame(old, now) && old?.type !== "other") {
    report(path);
    fs.rmSync(path, { recursive: true, force: true });
    if (old?.type === "link") fs.symlinkSync(old.target, path);
    if (old?.type === "file") {
      fs.writeFileSync(path, old.bytes, { flag: "wx" });
      fs.chmodSync(path, old.mode);
    }
    if (old?.type === "folder") {
      fs.mkdirSync(path);
      restoreEntry(path, old, () => {});
    }
  }
}

/** Puts back the keys that run programs, and keeps the rest. `all` means that the whole file must go back. */
async function restoreConfig(path: string, old: Entry | undefined): Promise<string[] | "all"> {
  const now = readEntry(path);
  if (isSame(old, now)) return [];
  if (now?.type !== "file" || (old && old.type !== "file")) return "all";
  const git = (args: string[], input?: Buffer) => runGit(["config", ...args], { cwd: "/", input });
  const listRisky = async (bytes: Buffer) => {
    const { ok, stdout } = await git(["--file", "-", "--no-includes", "--list", "-z"], bytes);
    return ok
      ? stdout
          .toString()
          .split("\0")
          .filter((pair) => RUNS_PROGRAM.test(pair))
      : undefined;
  };
  const [was, is] = await Promise.all([listRisky(old?.bytes ?? Buffer.alloc(0)), listRisky(now.bytes)]);
  if (!was || !is) return "all";
  const keyOf = (pair: string) => pair.slice(0, pair.indexOf("\n"));
  const valuesOf = (pairs: string[], key: string) =>
    pairs.filter((pair) => keyOf(pair) === key).map((pair) => pair.slice(key.length + 1));
  const keys = [...new Set([...was, ...is].map(keyOf))].filter(
    (key) => valuesOf(was, key).join("\0") !== valuesOf(is, key).join("\0"),
  );
  for (const key of keys) {
    const steps = [
      ...(valuesOf(is, key).length > 0 ? [["--unset-all", key]] : []),
      ...valuesOf(was, key).map((value) => ["--add", key, value]),
    ];
    for (const step of steps) if (!(await git(["--file", path, ...step])).ok) return "all";
  }
  return keys;
}
