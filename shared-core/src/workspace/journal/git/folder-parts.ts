// Says which part of a repository each file in a git folder belongs to (see gitrepository-layout).
import type { Listing } from "./mirror.ts";
import { MAIN } from "./snapshot.ts";

/** `refs` are read through git. `scratch` is what git rewrites in passing, and nobody would want back. */
export type Part = "refs" | "index" | "operation" | "reflog" | "scratch" | "file";

const PARTS: [Part, RegExp][] = [
  [
    "operation",
    /^((MERGE|BISECT)_\w+|(CHERRY_PICK|REVERT|REBASE)_HEAD|AUTO_MERGE|SQUASH_MSG|(rebase-(merge|apply)|sequencer|refs\/(bisect|rewritten))\/.*)$/,
  ],
  ["refs", /^(HEAD|packed-refs|(refs|reftable)\/.*|logs\/refs\/(stash|remotes\/.*))$/],
  ["index", /^index$/],
  ["reflog", /^logs\//],
  [
    "scratch",
    /^((ORIG|FETCH)_HEAD|\w+_EDITMSG|gc\.(log|pid)|sharedindex\..*|info\/refs|objects\/(?!info\/alternates).*|(lfs|fsmonitor--daemon)\/.*)$/,
  ],
];

/** The part, the working tree that it belongs to, and the file's name within that tree's own folder. */
export function classify(name: string): { part: Part; worktree: string; local: string } {
  const [, worktree = MAIN, local = name] = /^worktrees\/([^/]+)\/(.*)$/s.exec(name) ?? [];
  return { part: PARTS.find(([, pattern]) => pattern.test(local))?.[0] ?? "file", worktree, local };
}

/** The refs that belong to an operation under way, and go with its files. */
export const isOperationRef = (name: string): boolean => classify(name).part === "operation";

/** The git folders of the submodules directly in the one at `prefix`, each as a prefix with a closing slash. */
export function listSubmodules({ folders }: Listing, prefix: string): string[] {
  const found: string[] = [];
  // Parents are listed before their children. A submodule's name may have slashes.
  for (const [name, { others }] of folders) {
    const isBelow =
      name.startsWith(prefix) && /^(worktrees\/[^/]+\/)?modules\//.test(name.slice(prefix.length));
    const isRepository = others.includes(`${name}/HEAD`) || others.includes(`${name}/objects`);
    if (isBelow && isRepository && !found.some((parent) => name.startsWith(parent))) found.push(`${name}/`);
  }
  return found;
}
