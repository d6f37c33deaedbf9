// Builds commands from tables that are keyed by name, and types the functions that run them.
import type { WorkspaceContext } from "../executor/context.ts";
import type { ShowOutput } from "../executor/live-output.ts";
import type { Services } from "../executor/services.ts";
import type { CommandResult } from "../protocol/executor.ts";
import type { Command } from "./command.ts";

type CommandOn<Side> = Extract<Command, { side: Side }>;

/** Runs a command beside the conversation. */
export type AgentRun = CommandOn<"agent">["run"];

/** Runs a command beside the workspace. `Needs` names the services that it uses. */
export type WorkspaceRun<Needs extends keyof Services = never> = (
  argument: string,
  context: WorkspaceContext & Pick<Services, Needs>,
  signal: AbortSignal,
  showOutput: ShowOutput,
) => Promise<CommandResult>;

export function defineCommands<Side extends Command["side"]>(
  family: Command["family"],
  side: Side,
  table: Record<string, Omit<CommandOn<Side>, "name" | "family" | "side">>,
): Command[] {
  return Object.entries(table).map(([name, command]) => ({ ...command, name, family, side }) as Command);
}
