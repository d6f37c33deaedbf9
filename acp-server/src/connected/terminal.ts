import type { AgentLink } from "../terminal/chat.ts";
import { runTerminal } from "../terminal/run.ts";
import { createConnectedAgent } from "./local-side.ts";
import { type AgentArguments, resumeCommand } from "./options.ts";
import { prepare } from "./prepare.ts";

/** The terminal UI on a server's session. */
export async function runConnectedTerminal(args: AgentArguments): Promise<number> {
  const { root, ...connection } = await prepare(args);
  const adapter = createConnectedAgent(connection);
  const link: AgentLink = {
    agent: adapter.app,
    open: (client) => client.open({ cwd: root, id: args.session }),
    resumeCommand,
    close: () => adapter.close(),
  };
  return runTerminal({ connect: async () => link, prompt: args.prompt });
}
