import { resolve } from "node:path";
import { resolveFolder } from "@stemcode/core/agent";
import { findHome } from "@stemcode/core/system/home";
import type { ConnectedOptions } from "./local-side.ts";
import { reachServer, requireLogin } from "./saved-login.ts";

/** The server that the user is logged in to, and the folder that the options name. */
export async function prepare(options: {
  cwd?: string;
  "sandbox-mode"?: string;
}): Promise<ConnectedOptions & { root: string }> {
  const root = resolveFolder(resolve(options.cwd ?? "."));
  const login = await requireLogin(findHome(process.env));
  return { login, server: reachServer(login), root, flags: { sandboxMode: options["sandbox-mode"] } };
}
