// Records what a command does to the workspace's repositories. The scan of files leaves `.git` to this.
import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { basename, dirname, join, relative, sep } from "node:path";
import { findRepository } from "../../git/repository.ts";
import { followLinks, isWithin } from "../../path-policy.ts";
import { digest } from "../storage.ts";
import { inspect } from "../version.ts";
import type { GitAccess } from "./access.ts";
import type { GitChange } from "./change.ts";
import type { CompareContext } from "./compare.ts";
import { listSubmodules } from "./folder-parts.ts";
import { createMirror, listGitFolder, type Listing, type Mirror, updateMirror } from "./mirror.ts";

/** The repositories before a command. It is stored with the step, so that a crash leaves the command undoable. */
export interface GitBaseline extends GitAccess {
  roots: readonly string[];
  /** The git folders of the repositories that the roots lie in. */
  gitDirs: string[];
  /** Each git folder or `.git` file, with what identifies it after a move. */
  places: [path: string, identity: string][];
  /** The files that have no copy, which the command must not change without approval. */
  unheld: string[];
}

export interface GitRecorder {
  /** `entries` are the `.git` folders and files in the workspace. */
  prepare(
    entries: string[],
    roots: readonly string[],
    access: GitAccess,
    budgetBytes: number,
  ): Promise<GitBaseline>;
  /** The copies of git folders, which still have every object that the command deleted. */
  listMirrors(baseline: GitBaseline): string[];
  /** What changed since `prepare`. What undo needs is put in the `session` folder. */
  collect(baseline: GitBaseline, entries: string[], session: string): Promise<GitChange[]>;
}

/** A commit does not wait for more than this to be copied. Larger packs are read-only for it instead. */
const QUICK_COPY_BYTES = 256 * 1024 * 1024;

/** Mirrors are kept in `folder`, where another process can find them. */
export function openGitRecorder(folder: string): GitRecorder {
  const mirrors = new Map<string, Mirror>();
  const pathOf = (place: string) => join(folder, digest(place).slice(0, 16));

  /** After a crash there is only the copy on disk, and every file in it counts as possibly changed. */
  function mirrorOf(place: string, { unheld }: GitBaseline): Mirror {
    const path = pathOf(place);
    const names = unheld
      .filter((file) => isWithin(place, file))
      .map((file) => relative(place, file).replaceAll(sep, "/"));
    return (
      mirrors.get(place) ?? { path, listing: listGitFolder(path), unheld: new Set(names), copied: new Map() }
    );
  }

  return {
    async prepare(entries, roots, access, budgetBytes) {
      const around = roots.flatMap((root) => findRepository(root) ?? []);
      const outer = around.flatMap(({ commonDir, gitDir }) => [commonDir, gitDir]).map(followLinks);
      const all = [...new Set([...entries, ...outer])];
      // A submodule's or linked worktree's folder lies in its parent's, and is mirrored with it.
      const paths = all.filter(
        (path) => !outer.includes(path) || !all.some((other) => other !== path && isWithin(other, path)),
      );
      const unheld: string[] = [];
      for (const [place, { path }] of access.canWrite ? mirrors : []) {
        if (paths.includes(place) && inspect(path)) continue;
        mirrors.delete(place);
        rmSync(path, { recursive: true, force: true });
      }
      for (const place of access.canWrite ? paths : []) {
        const mirror = mirrors.get(place) ?? createMirror(pathOf(place));
        // One that is left half updated must not be used again.
        mirrors.delete(place);
        await updateMirror(
          mirror,
          place,
          access.mayDelete ? budgetBytes : Math.min(budgetBytes, QUICK_COPY_BYTES),
        );
        mirrors.set(place, mirror);
        unheld.push(...[...mirror.unheld].map((name) => join(place, name)));
      }
      const gitDirs = around.map(({ gitDir }) => followLinks(gitDir));
      return {
        ...access,
        roots: [...roots],
        gitDirs,
        unheld,
        places: paths.map((path) => [path, identify(path)]),
      };
    },

    listMirrors: (baseline) =>
      (baseline.canWrite ? baseline.places : []).flatMap(([place]) => {
        const { path, listing } = mirrorOf(place, baseline);
        return listRepositories(listing, "").map((prefix) => join(path, prefix));
      }),

    async collect(baseline, entries, session) {
      const known = new Map(baseline.places);
      const now = new Map([...known.keys(), ...entries].map((path) => [path, identify(path)]));
      if (!baseline.canWrite && [...now].every(([path, identity]) => known.get(path) === identity)) return [];
      const [{ compareWithMirror, recordFolder }, { openGitStore }, { runs }] = await Promise.all([
        import("./compare.ts"),
        import("./git-store.ts"),
        import("./command-line.ts"),
      ]);
      const context = { ...describeWorkspace(baseline), store: openGitStore(session) };
      const created = new Set([...now.keys()].filter((path) => !known.has(path) && now.get(path)));
      const changes: GitChange[] = [];
      for (const [place, identity] of known) {
        const movedTo = inspect(place) ? undefined : [...created].find((path) => now.get(path) === identity);
        if (movedTo) {
          created.delete(movedTo);
          const [from, to] = [place, movedTo].map((path) => context.nameTree(path) ?? "the workspace");
          const summary = `Moved the repository from ${from} to ${to}`;
          const id = randomUUID();
          changes.push({
            kind: "move",
            id,
            folder: movedTo,
            batch: id,
            before: place,
            after: movedTo,
            summary,
          });
        }
        const mirror = baseline.canWrite && mirrorOf(place, baseline);
        if (!mirror || !inspect(mirror.path)) continue;
        const path = movedTo ?? place;
        changes.push(...(await compareWithMirror(mirror, path, now.get(path) !== identity, context)));
      }
      for (const path of created) {
        const name = context.nameTree(path);
        const what = inspect(join(path, "HEAD")) ? "a repository" : "a link to a repository";
        const change = await recordFolder(context.store, path, `${what}${name ? ` in ${name}` : ""}`);
        const isExplained = runs(baseline.commands, "init clone worktree submodule");
        changes.push(isExplained ? change : { ...change, uncertain: true });
      }
      // Beside a worktree or submodule that came or went, its `.git` file is not worth a sentence.
      const isLink = ({ summary }: GitChange) => /^\w+ (a|the) link/.test(summary ?? "");
      const hasOthers = changes.some((change) => change.kind === "folder" && !isLink(change));
      return changes.map((change) =>
        hasOthers && isLink(change) ? { ...change, summary: undefined } : change,
      );
    },
  };
}

function describeWorkspace({ roots, gitDirs, commands }: GitBaseline): Omit<CompareContext, "store"> {
  const [root = ""] = roots;
  return {
    commands,
    isOwn: (entry, gitDir) =>
      gitDirs.some((own) => own === gitDir || isWithin(join(gitDir, "modules"), own)) ||
      roots.some((folder) => isWithin(folder, entry)),
    nameTree: (entry) =>
      basename(entry) !== ".git" ||
      isWithin(dirname(entry), root) ||
      gitDirs.slice(0, 1).some((own) => isWithin(entry, own))
        ? undefined
        : relative(root, dirname(entry)).replaceAll(sep, "/"),
  };
}

/** Goes by the folder of objects where there is one, so that a `.git` that was emptied and filled again is new. */
function identify(place: string): string {
  const stat = inspect(join(place, "objects")) ?? inspect(place);
  return typeof stat === "object" ? `${stat.dev}:${stat.ino}:${stat.birthtimeMs}` : "";
}

function listRepositories(listing: Listing, prefix: string): string[] {
  if (listing.folders.size === 0) return [];
  return [prefix, ...listSubmodules(listing, prefix).flatMap((inner) => listRepositories(listing, inner))];
}
