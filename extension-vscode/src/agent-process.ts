import { fence } from "@stemcode/core/protocol/markdown";
import { AgentProcess } from "@stemcode/core/system/agent-process";
import type { Log } from "./log.ts";

export function createAgentProcess(log: Log): AgentProcess {
  return new AgentProcess({
    graceMs: 2_000,
    log: (level, text) => log.write(level === "stderr" ? "info" : level, text),
    explainStartFailure: ({ program }, code) =>
      `Could not run \`${program}\` (${code}). Correct the setting \`stemcode.command\`, or clear it to use the built-in agent.`,
    explainExit: (how, stderr) => `The agent ended unexpectedly (${how}).\n\n${stderr && fence(stderr)}`,
  });
}

export type { AgentProcess };
