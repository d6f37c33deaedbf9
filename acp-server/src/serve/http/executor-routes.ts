// The routes of a local executor.
import { randomUUID } from "node:crypto";
import { METHODS } from "@stemcode/core/protocol/executor-methods";
import { nameMachine } from "../owner/move.ts";
import type { Owners } from "../owner/owners.ts";
import type { Replica } from "../replica.ts";
import { NO_ADDITIONS } from "../session-events.ts";
import type { LocalExecutor, SessionState } from "../session-state.ts";
import { announce } from "../summary.ts";
import { type Handlers, Refusal } from "./handler.ts";

const replaced = () =>
  new Refusal(
    409,
    "executor_replaced",
    "This executor has been replaced, or has left. Attach again to take the session back.",
  );

export function needCurrent({ local }: SessionState, executorId: string): LocalExecutor {
  if (local?.id !== executorId) throw replaced();
  return local;
}

export function createExecutorRoutes(
  { store }: Replica,
  owners: Owners,
): Handlers<"attach" | "detach" | "postResult" | "postProgress" | "postHandover"> {
  return {
    async attach({
      token,
      session: { key },
      body: { description, additions = NO_ADDITIONS, methods: listed = [], place },
    }) {
      const id = randomUUID();
      const methods = Object.keys(METHODS).filter((name) => listed.includes(name));
      await store.change(key, (draft) => {
        const { record, emit } = draft;
        const { local: old, body: current } = record.state;
        if (old) {
          const hasChanges = current?.id === old.id && !current.left && old.place !== place;
          const wantsHandover =
            hasChanges && Boolean(old.connection) && old.methods.includes("exportChanges");
          if (wantsHandover) record.state.replaced = { id: old.id, name: nameMachine(old) };
          emit({ type: "executor_replaced", data: { wantsHandover }, to: old.id });
        }
        const event = emit({ type: "attached", data: { description } });
        record.state.local = { id, user: token.user, root: description?.root, place, methods, event };
        record.state.additions = emit({ type: "additions", data: additions });
        announce(draft);
      });
      return { executorId: id };
    },
    async detach({ session: { key }, body: { executorId } }) {
      await store.change(key, (draft) => {
        if (draft.record.state.local?.id !== executorId) return;
        draft.record.state.local = undefined;
        draft.emit({ type: "executor_replaced", data: { wantsHandover: false }, to: executorId });
        announce(draft);
      });
      return {};
    },
    async postResult({ token, session: { key }, body: { executorId, intentId, ...result } }) {
      const reply = await store.change(key, ({ record: { state }, emit }) => {
        needCurrent(state, executorId);
        const wait = state.waits.find(({ id, to }) => id === intentId && to === executorId);
        if (!wait || wait.answer || wait.lost) return { recorded: false };
        wait.answer = emit({
          type: "answered",
          data: { id: intentId, answer: { ...result, user: token.user } },
        });
        return { recorded: true };
      });
      // A draining replica leaves a waiting turn long before its peers hear that it has gone.
      if (reply.recorded) owners.wake(key);
      return reply;
    },
    postProgress: ({ session: { key }, body: { executorId, intentId, progress } }) =>
      store.change(key, ({ record: { state }, emit }) => {
        needCurrent(state, executorId);
        if (state.waits.some(({ id, to, answer }) => id === intentId && to === executorId && !answer))
          emit({ type: "progress", data: { id: intentId, progress } });
        return {};
      }),
    async postHandover({ session: { key }, body: { executorId, handover } }) {
      await store.change(key, ({ record: { state }, emit }) => {
        if (state.replaced?.id !== executorId) throw replaced();
        if (state.replaced.hasSent) return;
        state.replaced.hasSent = true;
        state.handovers.push(emit({ type: "handover", data: { handover, from: state.replaced.name } }));
      });
      owners.wake(key);
      return {};
    },
  };
}
