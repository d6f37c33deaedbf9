import assert from "node:assert/strict";
import fc from "fast-check";
import { COMMIT_ALL, createScratch, type Scratch } from "./scratch.ts";

/** Many fail in some states, which is as much a test as when they work. `N` is unique to the step. */
const LINES = `echo N > a; git add a; echo N > b; git add -N b
  echo N > a; git commit -am N
  echo N > c; git add -A; git commit --amend -m N
  git reset --hard HEAD~
  git reset --soft HEAD~
  git switch -c new-N
  git switch other
  git switch --detach main
  git branch -D other
  git branch -M main main/N
  git tag -af v -m N
  git tag -d v
  echo N > a; git stash -u
  git stash pop
  git stash clear
  git merge other -m N
  git merge --abort
  git rebase other
  git rebase --abort
  git cherry-pick other
  git bisect start HEAD HEAD~2
  git reflog expire --expire=now --all; git gc --prune=now
  git config test.key N
  git worktree add tree-N
  git clone . clone-N
  rm -rf .git; git init
  rm -f .git/HEAD
  echo N > .git/index`.split(/\n\s*/);

const START = `${COMMIT_ALL}; git tag -a v -m V; git switch -qc other; echo other > a; git commit -qam Other
  git switch -q main; for n in 1 2; do echo $n > a; git commit -qam $n; done; echo stashed > a; git stash -q`;

function describeAll(scratch: Scratch) {
  const git = scratch.sh(`set +e; exec 2>&1; export GIT_OPTIONAL_LOCKS=0 GIT_DIR=.git
    git status --porcelain=v2 --branch; git show-ref --heads --tags
    git stash list; git worktree list; git config --local --list; ls .git | grep -E 'MERGE_H|rebase-|CHERRY|BISECT'; true`);
  return { git: git.split("\n"), files: scratch.snapshot() };
}

describe("any sequence of git commands", () => {
  it("is undone turn by turn, and redone", () =>
    fc.assert(
      fc.asyncProperty(
        fc.array(fc.array(fc.constantFrom(...LINES), { minLength: 1, maxLength: 2 }), {
          minLength: 2,
          maxLength: 3,
        }),
        async (turns) => {
          const scratch = createScratch({ a: "0\n" });
          try {
            scratch.sh(START);
            const states = [];
            for (const [turn, lines] of turns.entries()) {
              states.push(describeAll(scratch));
              for (const [step, line] of lines.entries())
                await scratch.run(
                  `t${turn}`,
                  `set +e; export GIT_CEILING_DIRECTORIES=${scratch.base}; ${line.replace(/(?<! -)\bN\b/g, `${turn}${step}`)}; true`,
                );
            }
            const end = describeAll(scratch);
            for (const [turn, state] of [...states.entries()].reverse()) {
              const { conflicts, message } = await scratch.undo(`t${turn}`);
              assert.deepEqual(conflicts, [], message);
              assert.deepEqual(describeAll(scratch), state);
            }
            assert.equal(scratch.sh("git fsck --no-dangling 2>&1"), "");
            while (await scratch.redo());
            assert.deepEqual(describeAll(scratch), end);
          } finally {
            await scratch.remove();
          }
        },
      ),
      {
        seed: Number(process.env.STEMCODE_TEST_SEED ?? 7),
        numRuns: Number(process.env.STEMCODE_TEST_RUNS ?? 3),
        endOnFailure: true,
      },
    )).timeout(320_000);
});
