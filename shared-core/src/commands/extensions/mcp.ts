import { setTimeout as sleep } from "node:timers/promises";
import { untilAborted } from "../../base/abort.ts";
import { StemError } from "../../base/errors.ts";
import { countOf } from "../../base/words.ts";
import { escapeMarkdown, fence } from "../../protocol/markdown.ts";
import type { McpServer } from "../../tools/mcp/server.ts";
import { listAllowed } from "../../tools/mcp/server-tools.ts";
import type { WorkspaceRun } from "../define.ts";

/** After this, a server is shown as still connecting. */
const PATIENCE_MS = 15_000;

function describeServer(server: McpServer): string {
  const { name, state, lastError } = server;
  const tools = state === "connected" ? listAllowed(server).map((tool) => tool.name) : undefined;
  return [
    `**${escapeMarkdown(name)}**: ${state}${tools ? `, ${countOf(tools.length, "tool")}` : ""}`,
    escapeMarkdown(tools?.join(", ") ?? ""),
    lastError && `Last error:\n${fence(lastError)}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

export const runMcp: WorkspaceRun<"extensions"> = async (argument, { extensions, configuration }, signal) => {
  const [, restart, wanted] = /^(?:status|list|(restart)(?:\s+(.+))?|)$/i.exec(argument) ?? [
    undefined,
    undefined,
    null,
  ];
  if (wanted === null) throw new StemError("usage", "Use /mcp, or /mcp restart [name].");
  const servers = (await extensions.updateServers())?.list() ?? [];
  const chosen = servers.filter(({ name }) => !wanted || name.toLowerCase() === wanted.toLowerCase());
  if (wanted && chosen.length === 0)
    throw new StemError("usage", `There is no MCP server "${wanted}". /mcp lists them.`);
  const settled = Promise.all(chosen.map((server) => (restart ? server.restart() : server.settle())));
  await untilAborted(Promise.race([settled, sleep(PATIENCE_MS, undefined, { ref: false })]), signal);

  const sections = chosen.map(describeServer);
  const withheld = configuration().withheld.filter((line) => line.startsWith("The MCP server "));
  if (withheld.length > 0)
    sections.push(`This workspace is not trusted, so these wait for /trust:\n${fence(withheld.join("\n"))}`);
  return {
    message:
      sections.join("\n\n") ||
      "There are no MCP servers. Add one under `mcpServers` in `.stemcode/agent-profile.json`.",
  };
};
