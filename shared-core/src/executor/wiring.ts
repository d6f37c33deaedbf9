// How a workspace's services make its gate, whether the caller is this machine's loop or a server.
import { type Authorize, createAuthorizer } from "./approval.ts";
import { readNestedInstructions } from "./describe.ts";
import { createGate } from "./gate.ts";
import type { Policy } from "./policy/policy.ts";
import { needsScan, type Services } from "./services.ts";
import type { ProposedCall, Verdict } from "./verdict.ts";
import type { Watchers } from "./watchers.ts";

/** What an agent above it may not do, a subagent may not either. */
export function judgeWithParents(policy: Pick<Policy, "judge">, call: ProposedCall): Verdict {
  const { parent } = call.limits;
  const above = parent && judgeWithParents(policy, { ...call, limits: parent });
  return above?.mode === "deny" ? above : policy.judge(call);
}

export function wireAuthorizer(
  { frontend, journal }: Services,
  judge: (call: ProposedCall) => Verdict,
  approveAll = false,
): Authorize {
  return createAuthorizer({
    judge,
    frontend,
    approveAll,
    onAsk({ effects }) {
      if (needsScan(effects)) journal.expectCommand();
    },
  });
}

export function wireGate(
  services: Services,
  authorize: Authorize,
  watchers: Watchers,
): ReturnType<typeof createGate> {
  const { paths, extensions } = services;
  return createGate({
    ...services,
    authorize,
    watchers,
    findInstructions: (effects) => readNestedInstructions(paths, effects, extensions.warn),
  });
}
