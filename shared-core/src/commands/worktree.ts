import type { Command } from "./command.ts";

export const worktreeCommand: Command = {
  name: "worktree",
  family: "Changes",
  hint: "[new|list|diff|apply|resolve|branch|discard] [name]",
  description: "Work in a private copy of the project, and bring its changes back",
  side: "agent",
  run: async (...call) => (await import("./worktree/run.ts")).runWorktree(...call),
};
