import type { SteerInbox } from "@stemcode/core/sessions";
import { listSteers } from "../session-state.ts";
import { announce } from "../summary.ts";
import type { HeldSession } from "./held-session.ts";

/** The steers in a session's stored queue, where a replica that takes over finds them. */
export function openSteers(session: HeldSession): SteerInbox {
  const find = (id: string, state = session.state) => listSteers(state).find(({ turnId }) => turnId === id);
  return {
    list: () => listSteers(session.state).map(({ turnId }) => turnId),
    async read(id) {
      const message = find(id);
      return message && (await session.read(message.event, "message_queued")).prompt;
    },
    claim: (id) =>
      session.change(({ record: { state } }) => {
        const message = find(id, state);
        if (message) message.claimed = true;
        return message !== undefined;
      }),
    remove: (id) =>
      session.change((draft) => {
        const { state } = draft.record;
        state.queue = state.queue.filter(({ turnId }) => turnId !== id);
        announce(draft);
      }),
    watch(listener) {
      session.on("state", listener);
      return () => void session.off("state", listener);
    },
  };
}
