import type { Permissions, PermissionRule } from "../../config/settings-schema.ts";
import { matchesWildcard } from "../../base/wildcard.ts";
import type { PathPolicy } from "../../workspace/path-policy.ts";
import type { ProposedCall } from "../verdict.ts";

/** What the answer "always" allows for the rest of the session. */
export interface Grant {
  key: string;
  label: string;
}

/** A reason to deny a call, or to ask about it. A call with no findings is allowed. */
export type Finding =
  | { mode: "deny"; reason: string }
  | {
      mode: "ask";
      reason: string;
      cure?: string;
      needsPerson?: boolean;
      /** Undo could not take it back, which the user must not overlook. */
      irreversible?: boolean;
      grant?: Grant;
      /** Set when all that the reason says is that this program needs approval. */
      program?: string;
    };

type Question = Extract<Finding, { mode: "ask" }>;

/** The call that is being checked, and the settings and grants that it is checked against. */
export interface PolicyContext {
  call: ProposedCall;
  paths: PathPolicy;
  permissions: Permissions;
  /** The settings' rules, then the session's overrides. Of those that match, the last decides. */
  rules: PermissionRule[];
  isGranted(key: string): boolean;
  isSecretAllowed(path: string): boolean;
}

/** The first few reasons, with the programs that merely need approval in one sentence. */
export function joinReasons(asks: Question[]): string {
  const names = [...new Set(asks.flatMap(({ program }) => program ?? []))];
  const last = names.length > 4 ? `${names.length - 3} more` : names.at(-1);
  const together = `${names.slice(0, Math.min(3, names.length - 1)).join(", ")} and ${last} need approval.`;
  const all =
    names.length > 1
      ? [...asks.flatMap(({ program, reason }) => (program ? [] : reason)), together]
      : asks.map(({ reason }) => reason);
  const reasons = [...new Set(all)];
  return reasons.slice(0, 3).join(" ") + (reasons.length > 3 ? ` And ${reasons.length - 3} more.` : "");
}

export const SHORTCUTS = [
  "file_read",
  "file_write",
  "file_delete",
  "shell_safe",
  "shell_default",
  "network",
  "memory_write",
  "mcp_tools",
] as const;
type Shortcut = (typeof SHORTCUTS)[number];

/** One part of a call that permission rules can match: a tool, a path, a command or a host. */
export interface RuleSubject {
  /** What would happen, as in "Changing a.ts". */
  action: string;
  /** The same, if it is only to run a program. Several of those share one sentence. */
  program?: string;
  /** The tool names and tags under which a rule may name it. */
  names: string[];
  /** Whether a rule's pattern covers it. A deny is matched more widely. */
  matches(pattern: string, denying: boolean): boolean;
  shortcut?: Shortcut;
  /** Replaces the shortcut's mode, unless that is Deny. */
  fallback?: "Allow" | "Ask";
  reason?: string;
  grant?: Grant;
  /** `auto_approve_all_tools` does not answer it. */
  ignoresAutoApprove?: boolean;
}

export function namesTool(rule: PermissionRule, names: string[]): boolean {
  const wanted = rule.tools.map((tool) => tool.toLowerCase());
  return (
    wanted.length === 0 ||
    wanted.some((tool) => names.some((name) => matchesWildcard(tool, name.toLowerCase())))
  );
}

export function describeRule({ mode, tools, patterns }: PermissionRule): string {
  return `${mode} ${tools.join(", ") || "every tool"}${patterns.length > 0 ? ` for ${patterns.join(", ")}` : ""}`;
}

function listMatching(subject: RuleSubject, context: PolicyContext): PermissionRule[] {
  return context.rules.filter(
    (rule) =>
      namesTool(rule, subject.names) &&
      (rule.patterns.length === 0 ||
        rule.patterns.some((pattern) => subject.matches(pattern, rule.mode !== "Allow"))),
  );
}

/** The deny rule or setting that applies to a subject, if there is one. */
export function findDenial(subject: RuleSubject, context: PolicyContext): Finding[] {
  const rule = listMatching(subject, context).find(({ mode }) => mode === "Deny");
  if (rule)
    return [{ mode: "deny", reason: `${subject.action} is denied by the rule "${describeRule(rule)}".` }];
  if (!subject.shortcut || context.permissions[subject.shortcut] !== "Deny") return [];
  return [{ mode: "deny", reason: `${subject.action} is denied, since ${subject.shortcut} is set to Deny.` }];
}

/** A deny wins; then come the session's choices, the rules and the shortcut. */
export function decide(subject: RuleSubject, context: PolicyContext): Finding[] {
  const denial = findDenial(subject, context);
  if (denial.length > 0) return denial;
  const rule = listMatching(subject, context).at(-1);
  const mode =
    rule?.mode ??
    (context.call.preapproved ? "Allow" : subject.fallback) ??
    (subject.shortcut ? context.permissions[subject.shortcut] : "Allow");
  if (mode === "Allow" || (context.permissions.auto_approve_all_tools && !subject.ignoresAutoApprove))
    return [];
  // "Always" for edits in general does not silence a rule that asks about some of them.
  const narrow = rule && rule.patterns.length > 0 ? rule.patterns.join(", ") : undefined;
  const grant =
    subject.grant && narrow
      ? { key: `${subject.grant.key} by ${narrow}`, label: `${subject.grant.label} (${narrow})` }
      : subject.grant;
  return ask(
    { reason: subject.reason ?? `${subject.action} needs approval.`, grant, program: subject.program },
    context,
  );
}

/** Asks, unless "always" has covered it. */
export function ask(question: Omit<Question, "mode">, context: PolicyContext): Finding[] {
  return question.grant && context.isGranted(question.grant.key) ? [] : [{ mode: "ask", ...question }];
}
