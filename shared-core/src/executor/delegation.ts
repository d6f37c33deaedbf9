// The loop runs subagents itself, but rules, hooks and the audit log apply to a delegation as to any call.
import { messageOf } from "../base/errors.ts";
import type { CallRequest, CallResult } from "../protocol/executor.ts";
import type { Executor } from "../protocol/executor-methods.ts";
import { type Authorize, Denial } from "./approval.ts";
import { addNotes, textOfParts } from "./bound.ts";
import type { Redactor } from "./secrets/redactor.ts";
import type { WatchedCall } from "./watched-call.ts";
import type { Watchers } from "./watchers.ts";

export function createDelegationGate(parts: {
  authorize: Authorize;
  watchers: Watchers;
  redactor: Redactor;
}): Pick<Executor, "beginDelegation" | "endDelegation"> {
  const { authorize, watchers, redactor } = parts;
  const began = new Map<string, number>();
  const watch = (request: CallRequest): WatchedCall => ({
    request,
    tool: { tag: "agent", kind: "think" },
    effects: [],
  });

  async function conclude(
    request: CallRequest,
    result: CallResult,
    started: boolean,
    signal: AbortSignal,
  ): Promise<CallResult> {
    const beganAt = began.get(request.callId) ?? Date.now();
    began.delete(request.callId);
    const ended = {
      ...watch(request),
      status: result.status,
      started,
      beganAt,
      text: textOfParts(result.content),
    };
    const notes = await watchers.afterCall(ended, signal);
    return redactor.redactAll({ ...result, content: addNotes(result.content, notes) });
  }

  return {
    async beginDelegation({ request, view }, signal) {
      const { callId, name, limits } = request;
      began.set(callId, Date.now());
      try {
        await authorize({ callId, view, call: { tool: name, tag: "agent", effects: [], limits } }, signal);
        await watchers.beforeCall(watch(request), signal);
        return undefined;
      } catch (error) {
        const denial = error instanceof Denial ? error : undefined;
        const status = denial ? "denied" : signal.aborted ? "not_started" : "failed";
        const text = status === "not_started" ? "Not run: the user interrupted the turn." : messageOf(error);
        return conclude(
          request,
          { status, content: [{ type: "text", text }], endsTurn: denial?.endsTurn },
          false,
          signal,
        );
      }
    },
    endDelegation: ({ request, result }, signal) => conclude(request, result, true, signal),
  };
}
