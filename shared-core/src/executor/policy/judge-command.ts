import type { CommandPart, CommandPlan, PathUse } from "../../shell/command-plan.ts";
import { findGuard } from "../../workspace/guarded-paths.ts";
import { ask, type Court, decide, findDenial, type Finding, type Grant, type Matter } from "./findings.ts";
import { describeAccess, isFolder, judgeChange, judgeRead, refuseChange } from "./judge-files.ts";
import { matchesCommand, resemblesCommand, spansCommands } from "./patterns.ts";

const FULL_ACCESS = "Run with --sandbox-mode danger-full-access";

/** Judges every part of a line by itself, so that a line is never treated more leniently than any of them. */
export function judgeCommand(plan: CommandPlan, court: Court): Finding[] {
  const whole: Matter = {
    action: "This command line",
    names: [court.intent.tool, court.intent.tag],
    matches: (pattern) => spansCommands(pattern, plan.line),
    shortcut: plan.understood ? undefined : "shell_default",
  };
  const findings = [
    ...refuseByPattern(whole, court),
    ...findDenial(whole, court),
    ...judgeSandbox(plan, court),
    ...plan.parts.flatMap((part) => judgePart(part, plan, court)),
  ];
  if (!plan.understood) {
    const reason = "StemCode cannot tell what this command line would run.";
    const inspectsOnly = court.intent.limits.shellMode === "safeInspectionOnly";
    findings.push(
      inspectsOnly ? { mode: "deny", reason: `${reason} Write it more simply.` } : { mode: "ask", reason },
    );
  }
  return findings;
}

const quote = (part: CommandPart): string =>
  `\`${part.prefix ?? part.words.slice(0, 2).join(" ").split("\n")[0]}\``;

function grantFor(part: CommandPart, scope = ""): Grant | undefined {
  const label = part.role === "redirect" ? "redirects" : part.prefix;
  return label === undefined ? undefined : { key: `run${scope}: ${label}`, label: `${label}${scope}` };
}

function describePart(part: CommandPart, court: Court): Matter {
  const isSafe =
    part.role === "inspection" ||
    court.permissions.shell.allow.commands.some((pattern) => matchesCommand(pattern, part.words));
  return {
    action: quote(part),
    program: quote(part),
    names: [court.intent.tool, court.intent.tag],
    matches: (pattern, denying) => (denying ? resemblesCommand : matchesCommand)(pattern, part.words),
    shortcut: isSafe ? "shell_safe" : "shell_default",
    grant: grantFor(part),
  };
}

function refuseByPattern(matter: Matter, court: Court): Finding[] {
  const pattern = court.permissions.shell.deny.commands.find((denied) => matter.matches(denied, true));
  return pattern === undefined
    ? []
    : [{ mode: "deny", reason: `The command is denied by "${pattern}" in shell.deny.commands.` }];
}

function judgePart(part: CommandPart, plan: CommandPlan, court: Court): Finding[] {
  const { limits } = court.intent;
  const matter = describePart(part, court);
  const findings = [
    ...refuseByPattern(matter, court),
    ...part.uses.flatMap((use) => judgeUse(use, part, plan, court)),
  ];
  if (part.destroys) findings.unshift({ mode: "ask", reason: `${quote(part)} ${part.destroys}.` });
  if (part.role === "wrapped") return [...findings, ...findDenial({ ...matter, shortcut: undefined }, court)];
  if (limits.shellMode === "safeInspectionOnly" && matter.shortcut !== "shell_safe") {
    const reason = `The ${limits.profile} profile is read-only and runs only inspection commands, such as ls, grep and git diff. ${quote(part)} is not one.`;
    findings.push({ mode: "deny", reason });
  }
  // A redirect is approved as the edit that it is.
  return [...findings, ...(part.role === "redirect" ? findDenial : decide)(matter, court)];
}

function judgeUse({ path, access }: PathUse, part: CommandPart, plan: CommandPlan, court: Court): Finding[] {
  if (access === "read" || access === "list") return judgeRead(path, court, access === "list");
  const { inside, secret } = court.paths.classify(path);
  const shown = court.paths.display(path);
  if (access === "mention") {
    const { hidden } = court.paths.classify(path, isFolder(path));
    const denial = findDenial({ ...describeAccess("read", path, court), shortcut: undefined }, court);
    if (denial.length > 0 || !(hidden || (secret && !court.isSecretAllowed(path)))) return denial;
    const grant = { key: `mention ${path}`, label: `commands that name ${shown}` };
    return ask(
      {
        reason: `The command names ${shown}, which ${secret ? "may hold secrets" : "is hidden from the agent"}.`,
        grant,
      },
      court,
    );
  }
  if (part.role !== "redirect") {
    const governs = findGuard(court.paths, path) !== undefined;
    const question: Finding[] = governs
      ? [{ mode: "ask", reason: `${shown} governs the agent or runs by itself.` }]
      : [];
    return [...refuseChange(access, path, court), ...question];
  }
  if (inside) return judgeChange(access, path, court);
  // The sandbox will stop it, and say so; without one, the user has chosen to let commands write anywhere.
  return [
    ...refuseChange(access, path, court),
    {
      mode: "ask",
      reason: `${shown} is outside the workspace${plan.confinement === "workspace-write" ? ", where the sandbox blocks writes" : ""}.`,
    },
  ];
}

function judgeSandbox(plan: CommandPlan, court: Court): Finding[] {
  const { limits } = court.intent;
  const acting = plan.parts.filter((part) => part.role === "command" || part.role === "redirect");
  const findings: Finding[] = [];
  if (plan.network) {
    const programs = acting.filter((part) => part.role === "command");
    for (const part of programs.length > 0 ? programs : plan.parts) {
      const matter = {
        ...describePart(part, court),
        names: ["network"],
        grant: grantFor(part, " with network"),
      };
      // A rule for every tool is about what may run, not about where it may connect.
      const rules = court.rules.filter((rule) => rule.tools.length > 0);
      findings.push(
        ...decide(
          { ...matter, action: `Network access for ${quote(part)}`, program: undefined, shortcut: "network" },
          { ...court, rules },
        ),
      );
    }
  }
  if (!plan.unsandboxed) return findings;

  const limited =
    limits.editMode === "readOnly" || limits.shellMode === "safeInspectionOnly" || limits.paths !== undefined;
  if (limited && (plan.confinement !== "missing" || acting.length > 0 || !plan.understood)) {
    return [
      {
        mode: "deny",
        reason: `Only the sandbox can hold a command to the limits of the ${limits.profile} profile, so it cannot run one outside.`,
      },
    ];
  }
  if (plan.confinement !== "missing") {
    const cure = `${FULL_ACCESS}, or approve it in an interactive session.`;
    return [
      {
        mode: "ask",
        reason: "It would run outside the sandbox, with all of your access.",
        cure,
        needsPerson: true,
      },
      ...findings,
    ];
  }
  const question = {
    reason: "This machine has no sandbox, so it would run with all of your access.",
    cure: `${FULL_ACCESS}, or see /setup-sandbox.`,
    needsPerson: true,
  };
  const parts = plan.parts.filter((part) => part.role !== "wrapped");
  const grants = parts.length > 0 ? parts.map((part) => grantFor(part, " without a sandbox")) : [undefined];
  return [...grants.flatMap((grant) => ask({ ...question, grant }, court)), ...findings];
}
