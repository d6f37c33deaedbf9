import type { Profile } from "../protocol/executor.ts";
import type { EntryOf } from "../session/entries.ts";
import { findUnanswered } from "../session/messages.ts";
import type { Step } from "./ask-model.ts";
import { type Outcome, runLoop } from "./loop.ts";
import type { Run } from "./run.ts";
import type { Team } from "./subagents/team.ts";

/**
 * Where a turn stood when its process ended. The executor knows its calls by their ids and runs none twice, so they
 * are simply made again. A subagent's context went with the process, so one that may have changed files is not.
 */
async function findUnfinishedStep({ conversation, loopTools }: Run): Promise<Step | undefined> {
  const reply = conversation.path.findLast(({ type }) => type === "assistant" || type === "user");
  if (reply?.type !== "assistant") return undefined;
  // The user has approved its plan, which is now to be built.
  const later = conversation.path.slice(conversation.path.lastIndexOf(reply));
  if (reply.calls.length === 0 && later.some(({ type }) => type === "choices")) return undefined;
  const calls: Step["calls"] = [];
  for (const result of findUnanswered(conversation.path)) {
    const call = reply.calls.find(({ id }) => id === result.callId);
    const isLost = result.status === "unknown" && loopTools.some(({ name }) => name === call?.name);
    if (call && !isLost && reply.finish !== "refusal")
      calls.push({ ...call, input: JSON.parse(call.arguments) });
    else await conversation.append(result);
  }
  return { reply, calls };
}

/** Takes a turn that another process began to its end. `addressee` is the subagent that its prompt names. */
export async function continueTurn(
  team: Team,
  start: EntryOf<"user">,
  addressee?: Profile,
): Promise<Outcome> {
  const { parent: run } = team;
  const unfinished = await findUnfinishedStep(run);
  if (unfinished || !addressee) return runLoop(run, unfinished);
  const { path } = run.conversation;
  const hasBegun = path.slice(path.lastIndexOf(start)).some(({ type }) => type === "nested");
  if (!hasBegun || addressee.editMode === "readOnly")
    return (await import("./subagents/delegate.ts")).answerBySubagent(team, addressee, start);
  const failure = `StemCode stopped while @${addressee.name} was working, so the outcome is unknown. Check before you repeat it.`;
  await run.conversation.append({ type: "note", text: failure });
  return { stopReason: "end_turn", failure };
}
