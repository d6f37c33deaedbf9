// Describes an auto-commit as changes to git, so that undo can take it back like a command's commit.
import { randomUUID } from "node:crypto";
import { basename } from "node:path";
import { shortenRef } from "../../git/refs.ts";
import { findRepository } from "../../git/repository.ts";
import { demandGit, findCommit, readGit } from "../../git/run-git.ts";
import { followLinks } from "../../path-policy.ts";
import type { GitChange } from "./change.ts";
import { storeEntries } from "./compare-files.ts";
import { openGitStore } from "./git-store.ts";
import { MAIN } from "./snapshot.ts";
import { summarizeCommits } from "./summaries.ts";

/** Empty unless the commit is the latest on the branch that is checked out at `root`. */
export async function planCommitRemoval(session: string, root: string, commit: string): Promise<GitChange[]> {
  const repository = findRepository(root);
  if (!repository) return [];
  const git = { cwd: repository.top };
  const [name, head, id, parent] = await Promise.all([
    readGit(["symbolic-ref", "--quiet", "HEAD"], git),
    ...["HEAD", commit, `${commit}^`].map((revision) => findCommit(revision, git)),
  ]);
  if (!name || !id || id !== head) return [];

  const diff = await demandGit(
    ["diff-tree", "-r", "-z", "--root", "--no-commit-id", "--no-renames", id],
    git,
  );
  const rows = [...diff.toString("latin1").matchAll(/:(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]+)\0/g)];
  const store = openGitStore(session);
  const entriesOf = (side: number) =>
    storeEntries(
      store,
      rows.map((row) => [
        row[5] ?? "",
        Number(row[1 + side]) === 0 ? "" : `H ${row[1 + side]} ${row[3 + side]} 0`,
      ]),
    );
  const { gitDir, commonDir } = repository;
  const shared = { folder: followLinks(commonDir), batch: randomUUID() };
  return [
    {
      ...shared,
      id: `${id}-ref`,
      kind: "ref",
      name,
      before: { value: parent, checkedOut: true },
      after: { value: id, checkedOut: true },
      own: [id],
      autoCommit: commit,
      summary: await summarizeCommits(git, shortenRef(name), [parent], id),
    },
    {
      ...shared,
      id: `${id}-index`,
      kind: "index",
      worktree: gitDir === commonDir ? MAIN : basename(gitDir),
      before: { commit: parent, entries: entriesOf(0) },
      after: { commit: id, entries: entriesOf(1) },
    },
  ];
}
