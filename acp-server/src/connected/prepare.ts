import { resolve } from "node:path";
import { resolveFolder } from "@stemcode/core/acp/sessions";
import { findHome } from "@stemcode/core/config/home";
import type { ServerClient } from "@stemcode/core/remote/server-client";
import type { WorkspaceSetup } from "./executor/workspace.ts";
import { type Login, reachServer, requireLogin } from "./saved-login.ts";

/** The server that the user is logged in to, and the folder that the options name. */
export async function prepare(options: {
  cwd?: string;
  "sandbox-mode"?: string;
}): Promise<{ login: Login; server: ServerClient; place: Omit<WorkspaceSetup, "frontend"> }> {
  const root = resolveFolder(resolve(options.cwd ?? "."));
  const login = await requireLogin(findHome(process.env));
  const place = { root, additionalDirectories: [], flags: { sandboxMode: options["sandbox-mode"] } };
  return { login, server: reachServer(login), place };
}
