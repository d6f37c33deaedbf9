import { findUnanswered } from "../session/messages.ts";
import type { Step } from "./ask-model.ts";
import type { Run } from "./run.ts";

/**
 * Where a turn stood when its process ended. The executor knows its calls by their ids and runs none twice, so they
 * are simply made again. A subagent's context went with the process, so one that may have changed files is not.
 */
export async function findUnfinishedStep({ conversation, loopTools }: Run): Promise<Step | undefined> {
  const reply = conversation.path.findLast(({ type }) => type === "assistant" || type === "user");
  if (reply?.type !== "assistant") return undefined;
  // The user has approved its plan, which is now to be built.
  const later = conversation.path.slice(conversation.path.lastIndexOf(reply));
  if (reply.calls.length === 0 && later.some(({ type }) => type === "choices")) return undefined;
  const calls: Step["calls"] = [];
  for (const result of findUnanswered(conversation.path)) {
    const call = reply.calls.find(({ id }) => id === result.callId);
    const isLost = result.status === "unknown" && loopTools.some(({ name }) => name === call?.name);
    if (call && !isLost) calls.push({ ...call, input: JSON.parse(call.arguments) });
    else await conversation.append(result);
  }
  return { reply, calls };
}
