// `/undo` and `/redo` of an apply, which act on the checkout's journal and not on the worktree's.
import type { Services } from "../executor/services.ts";
import type { Executor } from "../protocol/executor-methods.ts";
import type { CommandRequest, CommandResult } from "../protocol/executor.ts";
import type { Worktree } from "./record.ts";
import { listApplied } from "./work.ts";

export async function runOnApply(
  worktree: Worktree,
  { services, executor }: { services: Pick<Services, "journal">; executor: Pick<Executor, "runCommand"> },
  request: CommandRequest,
  signal: AbortSignal,
): Promise<CommandResult> {
  const latest = listApplied(worktree).at(-1);
  if (request.name === "undo") {
    // The checkout's latest turn may be that of another session, which this one must not undo.
    const { turn } = await services.journal.findUndoTarget();
    if (!latest) return { message: "There is nothing to undo." };
    if (turn?.id !== latest.turnId)
      return { message: "Another session applied this worktree. Undo that there.", failed: true };
  }
  const { message, failed } = await executor.runCommand(request, signal);
  // The files that the model works on have not changed, so it is told nothing.
  return { message: `In your checkout: ${message}`, failed };
}
