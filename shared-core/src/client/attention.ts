// Decides when a session wants its user, and in what words. Each frontend knows whether they are looking.
import { makeVisible } from "../base/visible-text.ts";
import type { ClientSession, TurnResult } from "./session.ts";
import type { ClientOptions } from "./session-client.ts";
import type { UserRequest } from "./user-requests.ts";

const MOST_CHARACTERS = 160;

/** One short line without control characters. It can still hold a model's markup, which must not be rendered. */
function toOneLine(text: string): string {
  const letters = Array.from(makeVisible(text.slice(0, 2000).replace(/\s+/g, " ").trim()));
  return letters.slice(0, MOST_CHARACTERS).join("") + (letters.length > MOST_CHARACTERS ? "…" : "");
}

function describeRequest(request: UserRequest): string {
  return request.type === "approval"
    ? `Needs your approval: ${request.call.title}`
    : `Has a question: ${request.message}`;
}

/** Undefined if the user ended the turn themselves, or the session goes straight on with another message. */
function describeEnd(
  session: ClientSession,
  { turn, finished, stopReason, meta }: TurnResult,
): string | undefined {
  if (!session.connected || turn.stopping || stopReason === "cancelled" || meta?.rejected) return undefined;
  const { queue, steers, transcript } = session;
  if (steers.waiting.length > 0 || (finished && queue.items.length > 0 && !queue.paused)) return undefined;
  return `${finished ? "Finished" : "Stopped with a problem"}${transcript.title ? `: ${transcript.title}` : ""}`;
}

/** The same options, which also call `notify` when a turn ends or needs the user, unless the settings forbid it. */
export function withAttention(
  options: ClientOptions,
  find: (sessionId?: string) => ClientSession | undefined,
  notify: (text: string) => void,
): ClientOptions {
  const tell = (session: ClientSession | undefined, text: string | undefined) => {
    if (text && session?.transcript.notifications) notify(toOneLine(text));
  };
  return {
    ...options,
    requested(request) {
      options.requested?.(request);
      tell(find(request.sessionId), describeRequest(request));
    },
    turnEnded(session, result) {
      options.turnEnded?.(session, result);
      tell(session, describeEnd(session, result));
    },
  };
}
