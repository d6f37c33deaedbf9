import { loadConfiguration } from "../config/load-settings.ts";
import { VERSION } from "../base/version.ts";
import { type HandlerOptions, serveSessions, type StemCodeAgent } from "../protocol/agent/handlers.ts";
import { createAuth } from "./auth.ts";
import { createLocalBackend } from "./local-backend.ts";
import type { AgentOptions } from "./wiring.ts";

export type { StemCodeAgent };

/** The ACP agent whose sessions run in this process. `inProcess` is for our own frontends, which need no token. */
export function createAgent(options: AgentOptions & { inProcess?: boolean }): StemCodeAgent {
  const { home, env, flags, inProcess } = options;
  const loadAuth: HandlerOptions["loadAuth"] = async (capabilities) => {
    const { Acp, Provider } = (await loadConfiguration({ home, env, flags })).settings.Application;
    return createAuth(Acp.authenticationToken, Provider.id === undefined && capabilities.auth?.terminal);
  };
  return serveSessions(createLocalBackend(options), {
    version: VERSION,
    loadAuth: inProcess ? undefined : loadAuth,
  });
}
