import { type PolicyContext, decide, findDenial, type Finding, type RuleSubject } from "./findings.ts";
import { matchesHost } from "./patterns.ts";

/** Allowing the network does not allow private addresses. Only a rule that names such a host does. */
export function judgeHost(
  { host, isPrivate }: { host: string; isPrivate?: boolean },
  context: PolicyContext,
): Finding[] {
  const subject: RuleSubject = {
    action: `Connecting to ${host}`,
    names: [context.call.tool, context.call.tag, "network"],
    matches: (pattern) => matchesHost(pattern, host),
    shortcut: "network",
    grant: { key: `host ${host}`, label: `requests to ${host}` },
  };
  const grant = { key: `private host ${host}`, label: `requests to ${host} (a private address)` };
  if (!isPrivate) return (context.isGranted(grant.key) ? findDenial : decide)(subject, context);
  const rules = context.rules.filter(
    ({ mode, patterns }) =>
      mode !== "Allow" || patterns.some((pattern) => /\w/.test(pattern) && matchesHost(pattern, host)),
  );
  const reason = `${host} is a private address, on this machine or its network.`;
  return decide(
    { ...subject, reason, grant, fallback: "Ask", ignoresAutoApprove: true },
    { ...context, rules },
  );
}
