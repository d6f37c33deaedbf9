// `/new` and `/resume` change which session a client follows, in the same way on every backend.
import type { PromptResponse } from "@agentclientprotocol/sdk";
import { codeOf, messageOf, StemError } from "../../base/errors.ts";
import { makeVisible } from "../../base/visible-text.ts";
import { type PromptMeta, withMeta } from "../meta.ts";
import type { Subscription, TypedCommand } from "./subscription.ts";

/** How many sessions a picker offers, a list prints, and the start of an id is looked for in. */
const MOST = { offered: 200, printed: 20, searched: 1_000_000 };

/** `isShown` says whether this connection already follows a session. */
type SwitchCommand = TypedCommand & { isShown: (id: string) => boolean };

type Outcome = { message: string } & Pick<PromptMeta, "load" | "draft" | "failure">;

export const shortId = (id: string): string => id.slice(0, 8);

function describeAge(time: string): string {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 48 * 60
    ? `${Math.floor(minutes / 60)} h ago`
    : `${Math.floor(minutes / 24 / 60)} days ago`;
}

async function startNew(own: Subscription, draft: string, signal: AbortSignal): Promise<Outcome> {
  const before = own.session;
  // First, so that a failure leaves the client in a session that works.
  const next = await own.open();
  const back = before.hasTurn() ? ` To go back: \`/resume ${shortId(before.id)}\`` : "";
  await own.end(signal, { commit: "ask" }).catch((error: unknown) => {
    const title = "The changes were not committed.";
    if (!signal.aborted)
      own.subscriber.frontend.notify({ severity: "error", title, description: messageOf(error) });
  });
  await own.follow(next);
  return { message: `Started a new session.${back}`, load: next.id, draft: draft || undefined };
}

async function reopen(
  own: Subscription,
  id: string,
  { argument, isShown }: SwitchCommand,
  signal: AbortSignal,
): Promise<Outcome> {
  if (id === own.session.id) return { message: "That is this session." };
  if (isShown(id)) return { message: `Session \`${shortId(id)}\` is already open.`, load: id };
  try {
    await own.follow(await own.open(id));
    return { message: `Resumed session \`${shortId(id)}\`.`, load: id };
  } catch (error) {
    if (codeOf(error) === "session_not_found")
      throw new StemError("usage", `There is no session "${argument || id}". \`/resume\` lists them.`);
    if (codeOf(error) !== "session_locked") throw error;
    const options = [{ value: "fork", label: "Continue in a copy of it" }];
    if (!(await own.subscriber.frontend.ask({ message: messageOf(error), options }, signal)))
      throw new StemError("refused", messageOf(error));
    await own.follow(await own.open(id, true));
    return { message: `This is a copy of session \`${shortId(id)}\`.`, load: own.session.id };
  }
}

async function resume(own: Subscription, command: SwitchCommand, signal: AbortSignal): Promise<Outcome> {
  const start = command.argument.toLowerCase();
  const query = { cwd: own.session.params.cwd, offset: 0, limit: start ? MOST.searched : MOST.offered };
  const listed = await own.sessions.backend.list(query, signal);
  if (start) {
    const [match, other] = listed.filter(({ sessionId }) => sessionId.startsWith(start));
    if (other)
      throw new StemError("usage", `Several sessions start with "${command.argument}". Give more of the id.`);
    // A whole id can name a session that the list leaves out.
    return reopen(own, match?.sessionId ?? start, command, signal);
  }
  const others = listed.filter(({ sessionId }) => sessionId !== own.session.id);
  if (others.length === 0) return { message: "There are no other sessions here." };
  const { frontend } = own.subscriber;
  const options = others.map(({ sessionId, title, updatedAt, detail }) => ({
    value: sessionId,
    label: title || "Untitled",
    description: [detail, describeAge(updatedAt), shortId(sessionId)].filter(Boolean).join(" · "),
  }));
  const [chosen] = (await frontend.ask({ message: "Resume which session?", options }, signal)) ?? [];
  if (chosen) return reopen(own, chosen, command, signal);
  if (frontend.attended) return { message: "Nothing was resumed." };
  const rows = others
    .slice(0, MOST.printed)
    .map(
      ({ sessionId, title, updatedAt }) => `- \`${shortId(sessionId)}\` ${title} (${describeAge(updatedAt)})`,
    );
  return { message: `${rows.join("\n")}\n\nContinue one with \`/resume ID\`.` };
}

export async function switchSession(
  own: Subscription,
  command: SwitchCommand,
  signal: AbortSignal,
): Promise<PromptResponse> {
  const { name, argument, turnId, text } = command;
  let outcome: Outcome;
  try {
    outcome = await (name === "new" ? startNew(own, argument, signal) : resume(own, command, signal));
  } catch (error) {
    if (signal.aborted)
      return { stopReason: "cancelled", ...withMeta<PromptMeta>({ type: "command", turnId }) };
    // A mistyped command is part of the conversation, not a fault of the connection.
    if (codeOf(error) !== "usage" && codeOf(error) !== "refused") throw error;
    outcome = { message: messageOf(error), failure: makeVisible(messageOf(error)) };
  }
  const { message: raw, ...meta } = outcome;
  const message = makeVisible(raw);
  await own.session.recordCommand?.({ turnId, text, message });
  const content = { type: "text" as const, text: message };
  await own.subscriber.send({
    sessionUpdate: "agent_message_chunk",
    messageId: crypto.randomUUID(),
    content,
  });
  return { stopReason: "end_turn", ...withMeta<PromptMeta>({ type: "command", turnId, ...meta }) };
}
