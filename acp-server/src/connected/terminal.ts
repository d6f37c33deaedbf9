import type { AgentLink } from "../terminal/agent-link.ts";
import { runTerminal } from "../terminal/run.ts";
import type { AgentArguments } from "./agent.ts";
import { createConnectedAgent } from "./local-side.ts";
import { resumeCommand } from "./options.ts";
import { prepare } from "./prepare.ts";

/** The terminal UI on a server's session. */
export async function runConnectedTerminal(args: AgentArguments): Promise<number> {
  const { login, server, place } = await prepare(args);
  const adapter = createConnectedAgent({ login, server, flags: place.flags });
  const { root } = place;
  const { session: sessionId } = args;
  const params = { cwd: root, mcpServers: [] };
  const link: AgentLink = {
    agent: adapter.app,
    open: async (agent) =>
      sessionId === undefined
        ? { ...(await agent.request("session/new", params)), root, isNew: true }
        : {
            ...(await agent.request("session/load", { ...params, sessionId })),
            sessionId,
            root,
            isNew: false,
          },
    resumeCommand,
    close: () => adapter.close(),
  };
  return runTerminal({ connect: async () => link, prompt: args.prompt });
}
