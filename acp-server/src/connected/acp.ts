import { createAuth, type StemCodeAgent } from "@stemcode/core/agent";
import { findHome } from "@stemcode/core/system/home";
import { loadConfiguration } from "@stemcode/core/settings";
import type { Arguments } from "../arguments.ts";
import { createConnectedAgent } from "./local-side.ts";
import { prepare } from "./prepare.ts";

/** The agent of `--acp --connected`. */
export async function startConnectedAgent(args: Arguments): Promise<StemCodeAgent> {
  const { env } = process;
  const { login, server, flags } = await prepare(args);
  const { settings } = await loadConfiguration({ home: findHome(env), env, flags });
  const token = settings.Application.Acp.authenticationToken;
  return createConnectedAgent({ login, server, flags, loadAuth: async () => createAuth(token) });
}
