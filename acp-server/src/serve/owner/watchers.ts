import { randomUUID } from "node:crypto";
import type { Frontend, Notice } from "@stemcode/core/protocol/frontend";
import { noticeUpdate } from "@stemcode/core/protocol/notices";
import type { EventData } from "@stemcode/core/protocol/server/events";
import { makeVisible } from "@stemcode/core/base/visible-text";
import type { HeldSession } from "./held-session.ts";
import type { OwnerParts } from "./parts.ts";

export function toVisible({ severity, title, description }: Notice): Notice {
  return { severity, title: makeVisible(title), description: description && makeVisible(description) };
}

export function publishNotice(session: HeldSession, notice: Notice): void {
  session.publish({
    type: "session_update",
    data: { update: noticeUpdate(notice) },
  });
}

/** A frontend that asks everyone who watches the session. The first answer counts. */
export function reachWatchers({ session, pending, activity, conversation }: OwnerParts): Frontend {
  const isReachable = () => true;
  const isAttended = () => session.state.queue[0]?.interactive === true;

  async function pose(content: Omit<EventData<"ask">, "askId">, signal: AbortSignal) {
    signal.throwIfAborted();
    const askId = randomUUID();
    await pending.send({ id: askId, event: { type: "ask", data: { askId, ...content } } }, isReachable);
    const answer = await activity.during("waiting", pending.receive(askId, { signal, isReachable }));
    if (answer && !("status" in answer)) {
      pending.finish(askId);
      return answer;
    }
    await pending.withdraw(askId);
    throw signal.reason;
  }

  return {
    get attended() {
      return isAttended();
    },
    get takesText() {
      return isAttended();
    },
    async approve(request, signal) {
      const began = Date.now();
      const { approval = { answer: "cancelled" }, user } = await pose({ approval: request }, signal);
      const record = {
        title: request.view.title,
        answer: approval.answer,
        durationMs: Date.now() - began,
        user,
      };
      await conversation.append({ type: "approval", ...record });
      return approval;
    },
    ask: async (question, signal) => (isAttended() ? (await pose({ question }, signal)).values : undefined),
    notify: (notice) => publishNotice(session, notice),
  };
}
