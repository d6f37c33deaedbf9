import type { AgentLink } from "../terminal/chat.ts";
import { runTerminal } from "../terminal/run.ts";
import type { AgentArguments } from "./agent.ts";
import { createConnectedAgent } from "./local-side.ts";
import { resumeCommand } from "./options.ts";
import { prepare } from "./prepare.ts";

/** The terminal UI on a server's session. */
export async function runConnectedTerminal(args: AgentArguments): Promise<number> {
  const { login, server, place } = await prepare(args);
  const adapter = createConnectedAgent({ login, server, flags: place.flags });
  const link: AgentLink = {
    agent: adapter.app,
    open: (client) => client.open({ cwd: place.root, id: args.session }),
    resumeCommand,
    close: () => adapter.close(),
  };
  return runTerminal({ connect: async () => link, prompt: args.prompt });
}
