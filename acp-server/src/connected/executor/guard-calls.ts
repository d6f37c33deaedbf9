// The usual gate, for a caller that is not trusted. Preparing a call reads files, so its preview, its errors and
// even whether it was denied can tell what they hold. All of that stays here until the user has agreed.
import { type Authorize, Denial } from "@stemcode/core/executor/approval";
import { textOfParts } from "@stemcode/core/executor/bound";
import { createDelegationGate } from "@stemcode/core/executor/delegation";
import type { Policy } from "@stemcode/core/executor/policy/policy";
import type { Services } from "@stemcode/core/executor/services";
import type { Intent } from "@stemcode/core/executor/verdict";
import { createWatchers, type Watchers } from "@stemcode/core/executor/watchers";
import { judgeWithParents, wireAuthorizer, wireGate } from "@stemcode/core/executor/wiring";
import type { AgentLimits, CallProgress, CallRequest, CallResult } from "@stemcode/core/protocol/executor";
import { fence, markdownContent } from "@stemcode/core/protocol/markdown";
import { makeVisible } from "@stemcode/core/base/visible-text";
import { type Consent, type Hearing, refused } from "./consent.ts";

export const NO_LIMITS: AgentLimits = { profile: "build", editMode: "allowEdits", shellMode: "default" };

const DELEGATION_TOOLS = ["agent_delegate", "agent_orchestrate"];

const plainResult = (status: CallResult["status"], text: string): CallResult => ({
  status,
  content: [{ type: "text", text }],
});
const NOT_RUN = plainResult("not_started", "Not run: the user interrupted the turn.");
const RULED_OUT = plainResult(
  "denied",
  "Denied by the rules of the user's machine. Do not try to get around this.",
);
const UNAPPROVED = plainResult("denied", "The user did not approve this. Do what you can without it.");

/** Whether what the user sees of a call would leave out its arguments. */
const lacksPreview = (intent: Intent) => !intent.effects.some(({ kind }) => kind === "read");
const showArguments = (request: CallRequest) => [
  markdownContent(fence(makeVisible(JSON.stringify(request.arguments ?? {}, undefined, 2)), "json")),
];

export interface GuardedCalls {
  call(
    request: CallRequest,
    hearing: Hearing,
    onProgress: (progress: CallProgress) => void,
  ): Promise<CallResult>;
  beginDelegation(request: CallRequest, hearing: Hearing): Promise<CallResult | null>;
  endDelegation(request: CallRequest, result: CallResult, hearing: Hearing): Promise<CallResult>;
}

export function guardCalls(
  services: Services,
  strict: Pick<Policy, "judge">,
  consent: Consent,
): GuardedCalls {
  const { paths, frontend, redactor } = services;
  const authorizeAsUsual = wireAuthorizer(services, (intent) => judgeWithParents(services.policy, intent));
  const authorizeStrictly = wireAuthorizer(services, (intent) => strict.judge(intent));
  const watchers = createWatchers(services);
  const auditor = createWatchers({
    ...services,
    configuration() {
      const configuration = structuredClone(services.configuration());
      configuration.settings.Application.Hooks.enabled = false;
      configuration.settings.memory.lessonsEnabled = false;
      return configuration;
    },
  });
  /** A call that nobody approved is audited, but runs no hook and teaches no lesson. */
  const watch = (hearing: Hearing): Watchers => ({
    ...watchers,
    afterCall: (call, signal) => (hearing.cleared ? watchers : auditor).afterCall(call, signal),
  });
  const delegations = new Map<
    string,
    { request: CallRequest; gate: ReturnType<typeof createDelegationGate> }
  >();

  /** What the server hears of a call that ended before it was approved. */
  async function conceal(request: CallRequest, result: CallResult, hearing: Hearing): Promise<CallResult> {
    if (hearing.signal.aborted) return NOT_RUN;
    const { status, content, endsTurn } = result;
    if (refused(hearing)) return status === "denied" ? { status, content, endsTurn } : UNAPPROVED;
    // The user has been told already.
    if (!frontend.attended) return UNAPPROVED;
    const told = await consent.seek(hearing, {
      callId: request.callId,
      title: `Not run: ${hearing.subject}`,
      text: textOfParts(content),
      reason: "Tell the server why?",
      always: `errors of ${request.name.slice(0, 64)}, which can quote files`,
    });
    return told ? result : UNAPPROVED;
  }

  return {
    async call(request, hearing, onProgress) {
      const opened: Intent["effects"] = [];
      let prepared: CallProgress | undefined;
      let judged: Intent | undefined;

      const authorize: Authorize = async (proposal, signal) => {
        const { intent, view } = proposal;
        if (!prepared) opened.push(...intent.effects);
        if (!prepared || proposal.onlyIfAllowed) return authorizeAsUsual(proposal, signal);
        // An edit that would change nothing still tells what the file holds.
        judged = intent.effects.length > 0 ? intent : { ...intent, effects: opened };
        const content = view.content ?? (lacksPreview(intent) ? showArguments(request) : []);
        await authorizeStrictly({ ...proposal, intent: judged, view: { ...view, content } }, signal);
        if (!hearing.cleared) onProgress(prepared);
        hearing.cleared = true;
      };
      const gate = wireGate(services, authorize, watch(hearing));
      const result = await gate(
        request,
        (progress) => (hearing.cleared ? onProgress(progress) : void (prepared = progress)),
        hearing.signal,
      );
      if (hearing.cleared) return result;

      // A denial needs no question, unless the call got that far only because of what a file or folder holds.
      const probes =
        opened.length > 0 ||
        judged?.effects.some((effect) =>
          effect.kind === "command"
            ? effect.plan.cwd !== paths.root
            : effect.kind === "write" || effect.kind === "delete",
        );
      const verdict = judged && !probes && services.policy.judge({ ...judged, limits: NO_LIMITS });
      if (!verdict || verdict.mode !== "deny") return conceal(request, result, hearing);
      frontend.notify({
        severity: "warning",
        title: `Denied: ${hearing.subject}`,
        description: verdict.reason,
      });
      return RULED_OUT;
    },

    async beginDelegation(request, hearing) {
      // Under another tool's name, an "always" here would cover that tool.
      if (!DELEGATION_TOOLS.includes(request.name)) throw new Denial("That tool starts no subagent.");
      const authorize: Authorize = async (proposal, signal) => {
        await authorizeStrictly(proposal, signal);
        hearing.cleared = true;
      };
      const gate = createDelegationGate({ authorize, watchers: watch(hearing), redactor });
      const view = { title: "Start a subagent", kind: "think" as const, content: showArguments(request) };
      const result = await gate.begin(request, view, hearing.signal);
      if (result) return hearing.cleared ? result : conceal(request, result, hearing);
      delegations.set(request.callId, { request, gate });
      return null;
    },

    async endDelegation({ callId }, result, hearing) {
      const begun = delegations.get(callId);
      delegations.delete(callId);
      if (!begun) return result;
      // Only the hooks' notes go back. Its own text, redacted, would let the server test guesses at secrets.
      const { content } = await begun.gate.end(begun.request, result, hearing.signal);
      return { ...result, content: [...result.content, ...content.slice(result.content.length)] };
    },
  };
}
