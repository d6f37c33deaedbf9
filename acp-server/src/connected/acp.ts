import type { StemCodeAgent } from "@stemcode/core/acp/agent";
import { authenticateParams, createAuth } from "@stemcode/core/acp/auth";
import { findHome } from "@stemcode/core/config/home";
import { loadConfiguration } from "@stemcode/core/config/load-settings";
import type { ServerClient } from "@stemcode/core/remote/server-client";
import type { Arguments } from "../arguments.ts";
import { createConnectedAgent } from "./local-side.ts";
import { prepare } from "./prepare.ts";

/** The agent of `--acp --connected`. */
export async function startConnectedAgent(args: Arguments): Promise<StemCodeAgent> {
  const { env } = process;
  const { login, server, place } = await prepare(args);
  const { settings } = await loadConfiguration({ home: findHome(env), env, flags: place.flags });
  const token = settings.Application.Acp.authenticationToken;
  const auth = createAuth({ token, hasProvider: true, capabilities: {} });
  // Every session begins with a request to the server, so this is the one door.
  const guarded: ServerClient = {
    url: server.url,
    async call(name, call) {
      auth.check();
      return server.call(name, call);
    },
  };
  const adapter = createConnectedAgent({
    login,
    server: guarded,
    flags: place.flags,
    authMethods: auth.methods,
  });
  adapter.app.onRequest("authenticate", authenticateParams, ({ params }) => {
    auth.authenticate(params);
    return {};
  });
  return adapter;
}
