import type { StopReason } from "@agentclientprotocol/sdk";
import type { Reply } from "../session/entries.ts";
import { askModel, type Step } from "./ask-model.ts";
import type { Run } from "./run.ts";
import { runCalls } from "./run-calls.ts";

const WARN_AT_REPEATS = 3;
const STOP_AT_REPEATS = 10;
const REPEAT_WARNING =
  "You have made the same call three times with the same result. Try something else, or stop and say what blocks you.";

export interface Outcome {
  stopReason: StopReason;
  /** Why the run ended short of an answer. */
  failure?: string;
  /** The user ended it by rejecting a call. */
  rejected?: boolean;
}

function conclude({ finish, text }: Reply): Outcome {
  if (finish === "cancelled") return { stopReason: "cancelled" };
  if (finish === "length")
    return {
      stopReason: "max_tokens",
      failure: 'The reply reached the model\'s output limit. Say "continue" for the rest.',
    };
  if (finish === "refusal")
    return {
      stopReason: "refusal",
      failure: "The model refused to answer. Reword the request, or use another model.",
    };
  return {
    stopReason: "end_turn",
    failure: text.trim()
      ? undefined
      : 'The model ended with an empty reply. Say "continue", or use another model.',
  };
}

/** Asks the model and runs its calls until it has answered. It can start from a step that another process began. */
export async function runLoop(run: Run, unfinished?: Step): Promise<Outcome> {
  let previous = "";
  let repeats = 0;
  while (!run.signal.aborted) {
    if (!unfinished) await run.catchUp?.();
    const { reply, calls } = unfinished ?? (await askModel(run));
    unfinished = undefined;
    if (reply.calls.length === 0) return conclude(reply);

    run.metrics.toolRoundCount++;
    const { results, rejected } = await runCalls(run, calls);
    if (rejected && !run.signal.aborted) return { stopReason: "end_turn", rejected };

    const step = JSON.stringify([
      calls.map((call) => [call.name, call.arguments]),
      results.map(({ content }) => content),
    ]);
    repeats = step === previous ? repeats + 1 : 1;
    previous = step;
    if (repeats === WARN_AT_REPEATS) await run.conversation.append({ type: "note", text: REPEAT_WARNING });
    if (repeats === STOP_AT_REPEATS) {
      const failure = `Stopped: the model made the same call ${repeats} times with the same result. Give it a hint, or use another model.`;
      return { stopReason: "max_turn_requests", failure };
    }
  }
  return { stopReason: "cancelled" };
}
