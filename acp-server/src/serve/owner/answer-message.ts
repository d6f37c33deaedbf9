import type { ContentBlock, StopReason } from "@agentclientprotocol/sdk";
import { onAbortDuring } from "@stemcode/core/base/abort";
import { type ErrorCode, messageOf, StemError } from "@stemcode/core/base/errors";
import { makeVisible } from "@stemcode/core/base/visible-text";
import { metaOf, type PromptMeta } from "@stemcode/core/protocol/meta";
import type { ServerEvent } from "@stemcode/core/protocol/server/events";
import { textOf } from "@stemcode/core/protocol/transcript-items";
import { type EntryOf, findSteer } from "@stemcode/core/sessions";
import type { QueuedMessage } from "../session-state.ts";
import { announce } from "../summary.ts";
import type { HostedAgent } from "./hosted-agent.ts";
import type { OwnerParts } from "./parts.ts";
import { openSteers } from "./stored-steers.ts";
import { publishNotice } from "./watchers.ts";

type Ending = Extract<ServerEvent, { type: "turn_complete" | "turn_error" }>;

export function describeFailure(error: unknown): { code: ErrorCode; message: string } {
  return { code: error instanceof StemError ? error.code : "failed", message: makeVisible(messageOf(error)) };
}

/** Rebuilds the final event of a turn from the log, if its last owner stopped before sending it. */
function readEnding(entry: EntryOf<"ended" | "command">): Ending {
  const { turnId } = entry;
  if (entry.type === "command") return { type: "turn_complete", data: { turnId, stopReason: "end_turn" } };
  return entry.outcome === "error"
    ? { type: "turn_error", data: { turnId, message: entry.failure ?? "", code: "failed" } }
    : { type: "turn_complete", data: { turnId, stopReason: entry.outcome as StopReason } };
}

async function prompt(
  { replica }: OwnerParts,
  turnId: string,
  blocks: ContentBlock[],
  openAgent: (signal: AbortSignal) => Promise<HostedAgent>,
  signal: AbortSignal,
): Promise<Ending> {
  try {
    signal.throwIfAborted();
    const { live, sender } = await openAgent(signal);
    // The message may be waiting behind a commit, which a cancel has to stop too.
    const answer = signal.aborted
      ? Promise.reject(signal.reason)
      : live.prompt({ turnId, prompt: blocks, sender }, signal);
    const response = await onAbortDuring(answer, signal, () => live.cancel());
    return {
      type: "turn_complete",
      data: { turnId, stopReason: response.stopReason, meta: metaOf<PromptMeta>(response) },
    };
  } catch (error) {
    if (signal.aborted) return { type: "turn_complete", data: { turnId, stopReason: "cancelled" } };
    return { type: "turn_error", data: { turnId, ...replica.redactor.redactAll(describeFailure(error)) } };
  }
}

/** Takes the first message in the queue to its end, from wherever an earlier owner left it. */
export async function answerMessage(
  parts: OwnerParts,
  { turnId, event, typed, started, steer }: QueuedMessage,
  openAgent: (signal: AbortSignal) => Promise<HostedAgent>,
  signal: AbortSignal,
): Promise<void> {
  const { replica, session, conversation, pending } = parts;
  const { metrics, log } = replica;
  // An earlier owner delivered this steer to the previous turn, but stopped before it could dequeue it.
  if (steer !== undefined && findSteer(conversation.entries, turnId))
    return openSteers(session).remove(turnId);
  const message = await session.read(event, "message_queued");
  const findLogged = () =>
    conversation.entries.findLast((entry) => "turnId" in entry && entry.turnId === turnId);
  await session.change((draft) => {
    const [first] = draft.record.state.queue;
    if (!started) draft.emit({ type: "turn_started", data: message });
    if (first) first.started = true;
    if (steer !== undefined) announce(draft);
  });
  log("info", started ? "turn_taken_over" : "turn_started", {
    session: session.key,
    turnId,
    user: message.user,
  });
  if (started) {
    metrics.takeovers.inc();
    publishNotice(session, { severity: "info", title: "The server was interrupted. The turn continues." });
  }

  const logged = findLogged();
  const blocks = typed
    ? [{ type: "text" as const, ...(await session.read(typed, "typed")) }, ...message.prompt.slice(1)]
    : message.prompt;
  const ending =
    logged?.type === "ended" || logged?.type === "command"
      ? readEnding(logged)
      : await prompt(parts, turnId, blocks, openAgent, signal);
  const [outcome, failure] =
    ending.type === "turn_error" ? ["error", ending.data.message] : [ending.data.stopReason, undefined];
  await conversation.answerOpenCalls();
  // It was acknowledged, so the transcript has it even if no turn came of it.
  if (!findLogged()) {
    const text = message.prompt.map(textOf).join("\n");
    await conversation.append({
      type: "command",
      turnId,
      text,
      message: failure ? "This did not run." : "This was cancelled.",
    });
  }
  if (logged?.type !== "ended") await conversation.append({ type: "ended", turnId, outcome, failure });
  await session.change((draft) => {
    const { state } = draft.record;
    state.queue.shift();
    pending.sweep(draft, () => false);
    announce(draft);
    state.settled = { entry: conversation.path.at(-1)?.id ?? null, event: draft.emit(ending) };
  });

  const used = ending.type === "turn_complete" ? ending.data.meta?.metrics : undefined;
  metrics.turns.inc({ outcome });
  metrics.tokens.inc({ direction: "input" }, used?.inputTokens ?? 0);
  metrics.tokens.inc({ direction: "output" }, used?.outputTokens ?? 0);
  log(failure ? "warn" : "info", "turn_ended", { session: session.key, turnId, outcome, error: failure });
}
