import type { GitCommands } from "./command-line.ts";

/** How a command can reach git. */
export interface GitAccess {
  /** False when the sandbox keeps existing repositories read-only. It can still make or move one. */
  canWrite: boolean;
  /** It may delete packs, so making those read-only in place of copying them would get in its way, or not work. */
  mayDelete: boolean;
  commands: GitCommands;
}

/** What the journal needs of a shell command's plan to know how it can reach git. */
export interface GitPlan {
  confinement: string;
  git: string;
  parts: { words: string[]; role: string; uses: { path: string; access: string }[] }[];
}

/** For the time between commands, when only background jobs run that the sandbox keeps out of git. */
export const NO_GIT_ACCESS: GitAccess = { canWrite: false, mayDelete: false, commands: [] };

/** A program without a plan, such as an MCP server, runs outside the sandbox. */
export function findGitAccess(plan: GitPlan | undefined): GitAccess {
  const commands = (plan?.parts ?? [])
    .filter(({ role, words }) => role !== "inspection" && /(^|[\\/])git(\.exe)?$/i.test(words[0] ?? ""))
    .map(({ words }) => words);
  if (plan?.confinement !== "workspace-write") return { canWrite: true, mayDelete: true, commands };
  const mayDelete = plan.parts.some(({ uses }) => uses.some(({ access }) => access === "delete"));
  return { canWrite: plan.git === "write" || plan.git === "checkout", mayDelete, commands };
}
