// The questions about files that a sandbox closes to commands: secret ones, and the tokens in the home folder.
import { dirname } from "node:path";
import { listNames } from "../../base/list-names.ts";
import type { CommandPlan } from "../../shell/command-plan.ts";
import type { PathPolicy } from "../../workspace/path-policy.ts";
import { namesVariable } from "../../workspace/secret-files.ts";
import { findDenial, type Finding, type PolicyContext } from "./findings.ts";
import { describeAccess, isFolder } from "./judge-files.ts";

const keyOf = (path: string, paths: PathPolicy) => `commands read ${paths.display(path)}`;

/** Whether the user has let commands read this file, or the secret files of a folder above it. */
export function isOpenToCommands(
  path: string,
  context: Pick<PolicyContext, "paths" | "mode" | "isGranted" | "isSecretAllowed">,
): boolean {
  // In the other modes, the user has chosen each program that runs unasked, and scripts rely on their environment.
  if (namesVariable(path)) return context.mode !== "auto" || context.isGranted(keyOf(path, context.paths));
  for (let at = path; at !== dirname(at); at = dirname(at))
    if (context.isGranted(keyOf(at, context.paths))) return true;
  return context.isSecretAllowed(path);
}

/** Asks to open a secret file to a command that names it, or for which the model asked. */
export function askToOpen(path: string, reason: string, context: PolicyContext): Finding[] {
  if (isOpenToCommands(path, context)) return [];
  const shown = context.paths.display(path);
  const label = `commands to read ${isFolder(path) ? "the secret files in " : ""}${shown}`;
  return [
    {
      mode: "ask",
      reason,
      grant: { key: keyOf(path, context.paths), label },
      opensFile: true,
      needsPerson: context.mode === "auto",
      cure: `Add a rule that allows "read" for the pattern "${shown}" to Application.Permissions.rules.`,
    },
  ];
}

export function judgeClosedFiles(
  { allowRead = [], replaces = [] }: CommandPlan,
  context: PolicyContext,
): Finding[] {
  const { paths } = context;
  const findings = allowRead.flatMap((path): Finding[] => {
    const denial = findDenial(describeAccess("read", path, context), context);
    if (denial.length > 0) return denial;
    const shown = paths.display(path);
    if (paths.classify(path, isFolder(path)).hidden)
      return [{ mode: "deny", reason: `${shown} is hidden from the agent by .stemcodeignore or a rule.` }];
    return askToOpen(path, `The command wants to read ${shown}, which may hold secrets.`, context);
  });
  if (replaces.length === 0 || context.mode !== "auto") return findings;
  const names = replaces.map((path) => (paths.classify(path).hidden ? "a hidden file" : paths.display(path)));
  const reason = `Git would replace ${listNames([...new Set(names)], 3)}, which commands cannot otherwise change.`;
  return [...findings, { mode: "ask", reason }];
}
