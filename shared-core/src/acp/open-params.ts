import type { McpServer } from "@agentclientprotocol/sdk";
import { realpathSync, statSync } from "node:fs";
import { isAbsolute } from "node:path";
import { StemError } from "../base/errors.ts";
import { mcpServer, type McpServerSettings } from "../config/extension-settings.ts";
import type { WorkspaceOptions } from "../executor/services.ts";
import type { OpenParams } from "../protocol/agent/backend.ts";

const toTable = (pairs: { name: string; value: string }[]) =>
  Object.fromEntries(pairs.map(({ name, value }) => [name, value]));

/** The client's MCP servers as settings. They are not checked here, so a wrong one costs only its own tools. */
function toServerSettings(servers: McpServer[]): Record<string, McpServerSettings> {
  return Object.fromEntries(
    servers.map((server) => [
      server.name,
      {
        ...mcpServer.parse({}),
        ...("url" in server
          ? { url: server.url, httpHeaders: toTable(server.headers) }
          : { command: server.command, args: server.args, env: toTable(server.env) }),
      },
    ]),
  );
}

export function resolveFolder(path: string): string {
  if (isAbsolute(path) && statSync(path, { throwIfNoEntry: false })?.isDirectory())
    return realpathSync.native(path);
  throw new StemError("usage", `${path} is not a folder. Give the absolute path of one that exists.`);
}

/** A client's folders and MCP servers, as an executor takes them. */
export function readOpenParams({
  cwd,
  additionalDirectories = [],
  mcpServers = [],
}: OpenParams): Pick<WorkspaceOptions, "root" | "additionalDirectories" | "mcpServers"> {
  return {
    root: resolveFolder(cwd),
    additionalDirectories: additionalDirectories.map(resolveFolder),
    mcpServers: toServerSettings(mcpServers),
  };
}
