import type { Configuration } from "../config/settings-schema.ts";
import type { Shell } from "../shell/shell.ts";
import type { Journal } from "../workspace/journal/journal.ts";
import type { PathPolicy } from "../workspace/path-policy.ts";
import { createShellCommand } from "./shell-command.ts";
import { createTerminalTool } from "./terminal.ts";
import type { Tool } from "./tool.ts";

export interface ShellToolOptions {
  shell: Shell;
  paths: PathPolicy;
  journal: Pick<Journal, "findGaps" | "watchJob">;
  configuration: () => Configuration;
}

export function createShellTools(options: ShellToolOptions): Tool[] {
  return [createShellCommand(options), createTerminalTool(options.shell)];
}
