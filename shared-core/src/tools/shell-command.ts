import * as z from "zod";
import type { Configuration } from "../config/settings-schema.ts";
import type { Shell } from "../shell/shell.ts";
import type { Journal } from "../workspace/journal/journal.ts";
import type { PathPolicy } from "../workspace/path-policy.ts";
import { defineTool, type Tool } from "./tool.ts";

const schema = z.object({
  command: z.string(),
  workingDirectory: z.string().optional(),
  timeoutSeconds: z.number().optional(),
  background: z.boolean().optional(),
  network: z.boolean().optional().describe("Only if a result says so"),
  unsandboxed: z.boolean().optional().describe("Only if the sandbox blocked it"),
  allowWrite: z.array(z.string()).optional().describe("Only paths that a result called read-only"),
  allowRead: z.array(z.string()).optional().describe("Secret files that it needs"),
  justification: z.string().optional().describe("Why it needs network or unsandboxed"),
});

export type CommandInput = z.infer<typeof schema>;

export interface ShellToolOptions {
  shell: Shell;
  paths: PathPolicy;
  journal: Pick<Journal, "findGaps" | "watchJob">;
  configuration: () => Configuration;
}

export function createShellCommand(options: ShellToolOptions): Tool {
  const toldClosed = new Set<string>();
  return defineTool({
    name: "shell_command",
    description:
      `Run a ${process.platform === "win32" ? "PowerShell" : "bash"} command in a fresh shell, without stdin. ` +
      "The sandbox allows writes only in the workspace. Installs work: the user is asked about each new host. " +
      "Child processes end with the command, so a server needs `background`; later commands reach it.",
    tag: "bash",
    kind: "execute",
    schema,
    prepare: async (input, context) =>
      (await import("./prepare-command.ts")).prepareCommand(input, context, options, toldClosed),
  });
}
