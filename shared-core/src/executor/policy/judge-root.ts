import type { CommandPlan } from "../../shell/command-plan.ts";
import type { Finding } from "./findings.ts";

/** A command that writes above the workspace runs whole, once that folder is added to it, or not at all. */
export function judgeNeededRoot({ needsRoot, confinement }: CommandPlan): Finding[] {
  if (!needsRoot) return [];
  const { path, command, kind, holdsHome } = needsRoot;
  const cause = `\`${command}\` writes across the ${kind} at ${path}, of which the workspace is only a part.`;
  if (holdsHome)
    return [
      { mode: "deny", reason: `${cause} That folder holds your home folder, so run the command yourself.` },
    ];
  return [
    {
      mode: "ask",
      reason: `${cause} Approving adds that folder to the workspace for this session.`,
      cure: `Start StemCode in ${path}, or approve it in an interactive session.`,
      // `--yes` approves what happens in the workspace. It does not widen the sandbox.
      needsPerson: confinement === "workspace-write",
    },
  ];
}
