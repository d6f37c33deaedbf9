// The user's say over what a server asks of this machine.
import { AsyncLocalStorage } from "node:async_hooks";
import { randomUUID } from "node:crypto";
import { createQueue } from "@stemcode/core/base/queue";
import { untilAborted } from "@stemcode/core/base/abort";
import type { Frontend } from "@stemcode/core/protocol/frontend";
import { fence, markdownContent } from "@stemcode/core/protocol/markdown";
import type { ApprovalRecord } from "@stemcode/core/protocol/server/routes";
import { makeVisible } from "@stemcode/core/base/visible-text";

/** One intent before the user. */
export interface Hearing {
  /** Made of the server's own words, so that it can go back when the user refuses. */
  subject: string;
  signal: AbortSignal;
  approvals: ApprovalRecord[];
  /** Until this is set, nothing that was learnt on this machine may leave it. */
  cleared: boolean;
  onAsk?(): void;
}

export interface Petition {
  title: string;
  reason: string;
  /** Shown as it is. */
  text?: string;
  /** What "always" would cover. Without it, this asks every time. */
  always?: string;
  /** The call that it is about. */
  callId?: string;
}

export interface Consent {
  /** Asks one thing at a time, and records each approval in the hearing that is under way. */
  frontend: Frontend;
  hold<T>(hearing: Hearing, task: () => Promise<T>): Promise<T>;
  /** Clears the hearing if the user agrees. */
  seek(hearing: Hearing, petition: Petition): Promise<boolean>;
  listGrants(): string[];
  reset(): void;
}

export const agreed = ({ answer }: { answer: string }): boolean => answer === "once" || answer === "always";

export const refused = ({ approvals }: Hearing): boolean =>
  approvals.some(({ answer }) => answer === "reject" || answer === "cancelled");

export function createConsent(user: Frontend): Consent {
  const hearings = new AsyncLocalStorage<Hearing>();
  const oneAtATime = createQueue();
  const grants = new Set<string>();
  const inTurn = <T>(task: () => Promise<T>, signal: AbortSignal) =>
    untilAborted(
      oneAtATime(() => (signal.throwIfAborted(), task())),
      signal,
    );

  const approve: Frontend["approve"] = async (request, signal) => {
    const hearing = hearings.getStore();
    const began = Date.now();
    // A title is one line, or its second could pass for something that we say.
    const view = { ...request.view, title: makeVisible(request.view.title).replaceAll("\n", "␊") };
    hearing?.onAsk?.();
    const approval = await user.approve({ ...request, view }, signal);
    const title = agreed(approval) ? view.title : (hearing?.subject ?? "");
    hearing?.approvals.push({ title, answer: approval.answer, durationMs: Date.now() - began });
    return approval;
  };

  return {
    frontend: {
      ...user,
      approve: (request, signal) => inTurn(() => approve(request, signal), signal),
      ask: (question, signal) => inTurn(() => user.ask(question, signal), signal),
    },
    hold: (hearing, task) => hearings.run(hearing, task),
    async seek(hearing, { title, reason, text, always, callId }) {
      const isGranted = () => always !== undefined && grants.has(always);
      const ask = async () => {
        if (isGranted()) return true;
        if (!user.attended) {
          user.notify({ severity: "warning", title: `Not approved, with nobody to ask: ${title}` });
          return false;
        }
        const content = text ? [markdownContent(fence(makeVisible(text)))] : [];
        // Frontends leave out the title of a command or an edit, and here it says what is at stake.
        const kind = "other" as const;
        const request = { callId: callId ?? `approval-${randomUUID()}`, view: { title, kind, content } };
        const approval = await approve({ ...request, reason, always, canPreview: false }, hearing.signal);
        if (approval.answer === "always" && always) grants.add(always);
        return agreed(approval);
      };
      const given = isGranted() || (await inTurn(ask, hearing.signal));
      hearing.cleared ||= given;
      return given;
    },
    listGrants: () => [...grants],
    reset: () => grants.clear(),
  };
}
