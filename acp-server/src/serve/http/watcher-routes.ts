// The routes by which people steer a session.
import { randomUUID } from "node:crypto";
import { parseCommand } from "@stemcode/core/protocol/parse-command";
import { previewOf } from "@stemcode/core/protocol/transcript-items";
import { StemError } from "@stemcode/core/base/errors";
import type { Owners } from "../owner/owners.ts";
import { readEvent } from "../read-events.ts";
import type { Replica } from "../replica.ts";
import { hasWork, listSteers } from "../session-state.ts";
import { announce, summarize } from "../summary.ts";
import { type Handlers, Refusal } from "./handler.ts";
import { checkCloud } from "./session-routes.ts";

const MOST_QUEUED = 50;
const REMEMBERED_TURNS = 100;

export function createWatcherRoutes(
  replica: Replica,
  owners: Owners,
): Handlers<"sendMessage" | "withdrawSteer" | "cancel" | "answer" | "relay" | "setExecution"> {
  const { store, redactor } = replica;
  return {
    async sendMessage({ token, session: { key }, body }) {
      const { text, attachments = [], turnId = randomUUID(), interactive } = body;
      if (!text.trim() && attachments.length === 0)
        throw new StemError("usage", "The message is empty. Say what you want done.");
      const prompt = redactor.redactAll([
        ...(text.trim() ? [{ type: "text" as const, text }] : []),
        ...attachments,
      ]);
      const isMaskedCommand = parseCommand(text) && redactor.redact(text) !== text;
      await store.change(key, (draft) => {
        const { state } = draft.record;
        if (state.recent.includes(turnId)) return;
        if (state.queue.length >= MOST_QUEUED)
          throw new Refusal(
            409,
            "busy",
            `${MOST_QUEUED} messages are waiting in this session. Let it catch up, or cancel some.`,
          );
        const event = draft.emit({ type: "message_queued", data: { turnId, user: token.user, prompt } });
        const typed = isMaskedCommand ? draft.emit({ type: "typed", data: { text } }) : undefined;
        const steer = body.steer && !parseCommand(text) ? previewOf(prompt) : undefined;
        state.queue.push({ turnId, event, typed, interactive, steer });
        state.recent = [...state.recent, turnId].slice(-REMEMBERED_TURNS);
        announce(draft);
      });
      owners.wake(key);
      return { turnId };
    },
    async withdrawSteer({ session: { key }, body: { turnId } }) {
      const event = await store.change(key, (draft) => {
        const { state } = draft.record;
        const message = listSteers(state).find((queued) => queued.turnId === turnId && !queued.claimed);
        if (!message) return undefined;
        state.queue = state.queue.filter((queued) => queued !== message);
        announce(draft);
        return message.event;
      });
      return event ? { prompt: (await readEvent(store, key, event, "message_queued")).prompt } : {};
    },
    async cancel({ session: { key, state: before }, body: { turnId } }) {
      await store.change(key, (draft) => {
        const {
          record: { state },
          emit,
        } = draft;
        const message = state.queue.find((queued) => queued.turnId === (turnId ?? queued.turnId));
        if (message) message.cancelled = true;
        if (message?.steer !== undefined) announce(draft);
        if (message || !turnId) emit({ type: "cancel", data: {} });
      });
      if (hasWork(before)) owners.wake(key);
      return {};
    },
    async answer({ token, session: { key }, body: { askId, ...given } }) {
      const reply = await store.change(key, ({ record: { state }, emit }) => {
        const wait = state.waits.find(({ id, to }) => id === askId && !to);
        if (!wait || wait.answer) return { recorded: false };
        const answer = { ...redactor.redactAll(given), user: token.user };
        wait.answer = emit({ type: "answered", data: { id: askId, answer } });
        emit({ type: "ask_closed", data: { askId } });
        return { recorded: true };
      });
      if (reply.recorded) owners.wake(key);
      return reply;
    },
    relay: async ({ http, session, body }) => ({
      result: await owners.relay(session.key, body, http.req.raw.signal),
    }),
    async setExecution({ session: { key }, body: { mode, repository: named } }) {
      const record = await store.change(key, (draft) => {
        const { state } = draft.record;
        if (state.hasClone && named && named !== state.repository)
          throw new Refusal(
            409,
            "cloned",
            "This session already has its clone. Start another for that repository.",
          );
        if (mode === "cloud" || named) {
          const repository = state.hasClone ? undefined : named || state.repository || state.body?.repository;
          checkCloud(replica, repository);
          state.repository = repository ?? state.repository;
        }
        state.execution = mode;
        announce(draft);
        return draft.record;
      });
      if (hasWork(record.state)) owners.wake(key);
      return summarize(record);
    },
  };
}
