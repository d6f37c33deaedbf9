import type { Permissions, PermissionRule } from "../../config/settings-schema.ts";
import { matchesWildcard } from "../../base/wildcard.ts";
import type { PathPolicy } from "../../workspace/path-policy.ts";
import type { Intent } from "../verdict.ts";

/** Something that "always" can cover for the session. */
export interface Grant {
  key: string;
  label: string;
}

/** An objection to one aspect of a call. A call without any is allowed. */
export type Finding =
  | { mode: "deny"; reason: string }
  | {
      mode: "ask";
      reason: string;
      cure?: string;
      needsPerson?: boolean;
      grant?: Grant;
      /** Set when all that the reason says is that this program needs approval. */
      program?: string;
    };

type Question = Extract<Finding, { mode: "ask" }>;

/** What every judgement draws on. */
export interface Court {
  intent: Intent;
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

/** One thing to decide by the rules. */
export interface Matter {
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
  weighty?: boolean;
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

function listMatching(matter: Matter, court: Court): PermissionRule[] {
  return court.rules.filter(
    (rule) =>
      namesTool(rule, matter.names) &&
      (rule.patterns.length === 0 ||
        rule.patterns.some((pattern) => matter.matches(pattern, rule.mode !== "Allow"))),
  );
}

/** Only the denies that apply. */
export function findDenial(matter: Matter, court: Court): Finding[] {
  const rule = listMatching(matter, court).find(({ mode }) => mode === "Deny");
  if (rule)
    return [{ mode: "deny", reason: `${matter.action} is denied by the rule "${describeRule(rule)}".` }];
  if (!matter.shortcut || court.permissions[matter.shortcut] !== "Deny") return [];
  return [{ mode: "deny", reason: `${matter.action} is denied, since ${matter.shortcut} is set to Deny.` }];
}

/** A deny wins; then come the session's choices, the rules and the shortcut. */
export function decide(matter: Matter, court: Court): Finding[] {
  const denial = findDenial(matter, court);
  if (denial.length > 0) return denial;
  const rule = listMatching(matter, court).at(-1);
  const mode =
    rule?.mode ??
    (court.intent.preapproved ? "Allow" : matter.fallback) ??
    (matter.shortcut ? court.permissions[matter.shortcut] : "Allow");
  if (mode === "Allow" || (court.permissions.auto_approve_all_tools && !matter.weighty)) return [];
  // "Always" for edits in general does not silence a rule that asks about some of them.
  const narrow = rule && rule.patterns.length > 0 ? rule.patterns.join(", ") : undefined;
  const grant =
    matter.grant && narrow
      ? { key: `${matter.grant.key} by ${narrow}`, label: `${matter.grant.label} (${narrow})` }
      : matter.grant;
  return ask(
    { reason: matter.reason ?? `${matter.action} needs approval.`, grant, program: matter.program },
    court,
  );
}

/** Asks, unless "always" has covered it. */
export function ask(question: Omit<Question, "mode">, court: Court): Finding[] {
  return question.grant && court.isGranted(question.grant.key) ? [] : [{ mode: "ask", ...question }];
}
