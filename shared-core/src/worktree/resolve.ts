// Hands conflicts to the agent: the checkout's side is merged into the worktree's file, with markers where they clash.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { StemError } from "../base/errors.ts";
import type { ApplyContext } from "../handover/apply-changes.ts";
import { codeSpan } from "../protocol/markdown.ts";
import { inTemporaryFolder } from "../system/temporary-folder.ts";
import { runGit } from "../workspace/git/run-git.ts";
import { bytesOf } from "../workspace/journal/git-versions.ts";
import type { Contents } from "../workspace/journal/merge.ts";
import { fileVersion } from "../workspace/journal/version.ts";
import { transfer } from "./apply.ts";
import { whileHolding } from "./clean-up.ts";
import { planApply, type PlannedFile, SIDES } from "./plan-apply.ts";
import type { Worktree } from "./record.ts";
import { readWork } from "./work.ts";

export function canResolve(contents: Contents, { conflict, before, after, current }: PlannedFile): boolean {
  const isText = [before, after, current].every(
    (side) => side.kind !== "link" && !bytesOf(contents, side)?.includes(0),
  );
  return conflict !== undefined && isText && after.kind === "file" && current.kind === "file";
}

/** The file with both sides' changes, and conflict markers. */
export function markConflicts(worktree: Worktree, contents: Contents, file: PlannedFile): Promise<Buffer> {
  return inTemporaryFolder(join(worktree.state, "merge-"), async (folder) => {
    const paths = [file.after, file.before, file.current].map((side, at) => {
      writeFileSync(join(folder, `${at}`), bytesOf(contents, side) ?? "");
      return join(folder, `${at}`);
    });
    const labels = [SIDES.worktree, "before both", SIDES.checkout].flatMap((label) => ["-L", label]);
    // Its exit code is the number of conflicts.
    const { stdout, stderr } = await runGit(["merge-file", "--stdout", "--diff3", ...labels, ...paths], {
      cwd: folder,
    });
    if (stdout.length === 0) throw new StemError("failed", `git cannot merge ${file.name}: ${stderr}`);
    return stdout;
  });
}

/** Writes the markers, and returns the prompt for the agent. `services` are those of the session in the worktree. */
export function handOverConflicts(
  worktree: Worktree,
  services: ApplyContext,
  signal: AbortSignal,
): Promise<string> {
  return whileHolding(
    worktree,
    async () => {
      const work = await readWork(worktree, signal);
      const { contents } = work;
      const files = planApply(worktree, work).filter((file) => canResolve(contents, file));
      if (files.length === 0)
        throw new StemError("usage", "There is no conflict in a text file for the agent to resolve.");
      const changes = [];
      for (const file of files) {
        const { after, name } = file;
        const marked = contents.put(await markConflicts(worktree, contents, file));
        changes.push({
          path: join(worktree.top, name),
          before: after,
          after: fileVersion(after.kind === "file" ? after.mode : 0o644, marked),
        });
      }
      const failed = await transfer(
        worktree,
        services,
        { kind: "resolve", files: files.map(({ name, before, current }) => [name, before, current]) },
        { changes, top: worktree.top, contents, title: "Mark the conflicts", preview: [] },
        signal,
      );
      const [reason] = typeof failed === "string" ? [failed] : failed.values();
      if (reason) throw new StemError("failed", `The conflicts could not be marked: ${reason}`);
      const names = changes.map(({ path }) => codeSpan(services.paths.display(path))).join(", ");
      return `I changed the same lines in my checkout, so there are now conflict markers in ${names}. Resolve each conflict so that both changes keep their intent, remove the markers, and check the result.`;
    },
    signal,
  );
}
