// A repository with a little of everything, and a description of all in it that a user could miss.
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";

/** Run in an empty folder. It leaves branches, tags, stashes, staged and unstaged work, and three inner repositories. */
export const BUSY_REPOSITORY = `set -e
  commit() { echo "$2" > "$1"; git add "$1"; git commit -qm "Set $1 to $2"; }
  git init -q ../origin.git --bare; git init -q ../module; (cd ../module; commit m.txt m)
  git init -q; printf 'lib/\ntrees/\n' > .git/info/exclude
  commit a.txt 1; commit b.txt 1; commit c.txt 1
  git -c protocol.file.allow=always submodule -q add ../module sub; git commit -qm "Add a submodule"
  git remote add origin ../origin.git; git push -qu origin main; git remote set-head origin main
  git switch -qc feature; commit f.txt 1; git switch -qc clash main; commit a.txt clash; git switch -q main
  commit a.txt 2; git tag light; git tag -a v1 -m "Version 1"
  for n in 1 2 3; do echo "stash $n" > s$n.txt; git add s$n.txt; git stash -q -m "work $n"; done
  git worktree add -q trees/side -b side; (cd trees/side; commit side.txt 1; echo staged > side.txt; git add .)
  git init -q lib; (cd lib; commit l.txt 1; commit l.txt 2)
  echo staged > b.txt; git add b.txt; echo unstaged > b.txt; echo new > n.txt; git add -N n.txt`;

export function runScript(script: string, cwd: string, env: NodeJS.ProcessEnv): string {
  const { status, stdout, stderr } = spawnSync("bash", ["-c", script], { cwd, env, encoding: "utf8" });
  if (status !== 0) throw new Error(`${script} failed: ${stderr}`);
  return stdout;
}

const DESCRIBE = `git status --porcelain=v2 --branch; git for-each-ref --format='%(refname) %(objectname) %(symref)' refs/{heads,tags,remotes}
  git stash list --format='%H %gs'; git ls-files --stage -v; git config --local --list; git worktree list
  ls "$(git rev-parse --git-dir)" | grep -E '^(MERGE_HEAD|rebase-|CHERRY|BISECT_LOG|sequencer)'
  git fsck --no-dangling --connectivity-only; true`;

/** The git state of every working tree at or below `root` and, unless `files` is false, every file's text. */
export function describeTree(root: string, env: NodeJS.ProcessEnv, files = true): Record<string, unknown> {
  const state: Record<string, unknown> = {};
  const visit = (name: string) => {
    const folder = join(root, name);
    if (existsSync(join(folder, ".git")))
      state[`${name}/.git`] = runScript(`exec 2>&1; ${DESCRIBE}`, folder, {
        ...env,
        GIT_OPTIONAL_LOCKS: "0",
      }).split("\n");
    for (const entry of readdirSync(folder, { withFileTypes: true })) {
      if (entry.name === ".git") continue;
      if (entry.isDirectory()) visit(join(name, entry.name));
      else if (entry.isSymbolicLink()) state[join(name, entry.name)] = readlinkSync(join(folder, entry.name));
      else if (files) state[join(name, entry.name)] = readFileSync(join(folder, entry.name), "utf8");
    }
  };
  visit(".");
  return state;
}
