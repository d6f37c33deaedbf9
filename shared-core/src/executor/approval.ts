import type { ToolCallContent } from "@agentclientprotocol/sdk";
import { messageOf } from "../base/errors.ts";
import type { CallView } from "../protocol/executor.ts";
import { markdownContent } from "../protocol/markdown.ts";
import { createQueue } from "../base/queue.ts";
import type { Policy } from "./policy/policy.ts";
import { needsScan, type Services } from "./services.ts";
import type { ProposedCall, Verdict } from "./verdict.ts";

/** The policy or the user said no. The message is for the model. */
export class Denial extends Error {
  readonly endsTurn: boolean;
  /** The same for the user, without the instructions for the model. */
  readonly shown: string;

  constructor(message: string, { endsTurn = false, shown = message } = {}) {
    super(message);
    this.endsTurn = endsTurn;
    this.shown = shown;
  }
}

export interface Proposal {
  callId: string;
  call: ProposedCall;
  view: CallView;
  rehearse?: () => Promise<ToolCallContent[]>;
  /** Denies quietly where it would ask. */
  onlyIfAllowed?: boolean;
}

/** Resolves once a proposal is allowed, and otherwise throws a `Denial`. */
export type Authorize = (proposal: Proposal, signal: AbortSignal) => Promise<void>;

export function createAuthorizer(
  { frontend, journal }: Pick<Services, "frontend" | "journal">,
  policy: Pick<Policy, "judge">,
  approveAll = false,
): Authorize {
  const oneAtATime = createQueue();

  function findQuestion({
    call,
    view,
    onlyIfAllowed,
  }: Proposal): Extract<Verdict, { mode: "ask" }> | undefined {
    const verdict = policy.judge(call);
    if (verdict.mode === "deny")
      throw new Denial(`Denied: ${verdict.reason} Do not try to get around this.`, { shown: verdict.reason });
    if (verdict.mode === "allow" || (approveAll && !verdict.needsPerson)) return undefined;
    if (onlyIfAllowed) throw new Denial(verdict.reason);
    if (frontend.attended) return verdict;
    frontend.notify({
      severity: "warning",
      title: `Not approved, with nobody to ask: ${view.title}`,
      description: verdict.cure,
    });
    throw new Denial(
      `Denied: ${verdict.reason} Nobody is here to approve it. Do what you can without it, and say what is left.`,
      { shown: `${verdict.reason} Nobody was here to approve it.` },
    );
  }

  async function ask(proposal: Proposal, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    // An "always" given while this one waited may cover it.
    const question = findQuestion(proposal);
    if (!question) return;
    // The journal can get ready while the user reads.
    if (needsScan(proposal.call.effects)) journal.expectCommand();
    const { callId, rehearse } = proposal;
    const request = { callId, view: proposal.view, reason: question.reason, always: question.always?.label };
    let approval = await frontend.approve({ ...request, canPreview: rehearse !== undefined }, signal);
    if (approval.answer === "preview" && rehearse) {
      const effect = await rehearse().catch((error: unknown) => [
        markdownContent(`The preview failed: ${messageOf(error)}`),
      ]);
      signal.throwIfAborted();
      const view = { ...request.view, content: [...(request.view.content ?? []), ...effect] };
      const reason = "Run it for real?";
      approval = await frontend.approve({ ...request, view, reason, canPreview: false }, signal);
    }
    signal.throwIfAborted();
    if (approval.answer === "always") question.always?.grant();
    if (approval.answer === "once" || approval.answer === "always") return;
    const reason = approval.answer === "reject" ? approval.reason?.trim() : undefined;
    throw reason
      ? new Denial(`The user rejected this and said: ${reason}`, { shown: `You said: ${reason}` })
      : new Denial("The user rejected this.", { endsTurn: true });
  }

  return async (proposal, signal) => {
    if (findQuestion(proposal)) await oneAtATime(() => ask(proposal, signal));
  };
}
