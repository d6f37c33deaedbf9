import * as z from "zod";
import { untilAborted } from "../../base/abort.ts";
import type { Part } from "../../protocol/executor.ts";
import { matchesWildcard } from "../../base/wildcard.ts";
import { isLoopback } from "../../system/find-proxy.ts";
import { previewArguments } from "../external-call.ts";
import { claimName } from "../external-name.ts";
import type { Tool } from "../tool.ts";
import type { ListedTool } from "./listing.ts";
import type { McpServer } from "./server.ts";

const DESCRIPTION_CHARACTERS = 2_000;

/** The server checks the arguments against its own schema. */
const anyObject = z.record(z.string(), z.unknown());

export interface McpTool extends Tool {
  server: McpServer;
}

/** The server's tools that its filters let through. */
export function listAllowed({ listing, settings }: McpServer): ListedTool[] {
  const names = (patterns: string[], name: string) =>
    patterns.some((pattern) => matchesWildcard(pattern, name));
  return (listing?.tools ?? []).filter(
    ({ name }) => names(settings.enabledTools ?? ["*"], name) && !names(settings.disabledTools, name),
  );
}

const isRemote = (url?: string) => url !== undefined && !isLoopback(new URL(url));

function createTool(
  name: string,
  server: McpServer,
  listed: ListedTool,
  usualSeconds: () => number,
): McpTool {
  return {
    server,
    name,
    description:
      listed.description.slice(0, DESCRIPTION_CHARACTERS).replace(/[\ud800-\udbff]$/, "") || listed.name,
    tag: "mcp",
    kind: "other",
    schema: anyObject,
    parameters: listed.parameters,
    prepare: async (input) => ({
      title: `${server.name}: ${listed.name}`,
      effects: [{ kind: "program", canWrite: !listed.readOnly, remote: isRemote(server.settings.url) }],
      preapproved: server.settings.defaultToolsApprovalMode === "auto",
      preview: previewArguments(Object(input)),
      async run(context) {
        const { signal } = context;
        const before = new Set(listAllowed(server).map((tool) => tool.name));
        const output = await server.call(listed.name, Object(input), {
          timeoutSeconds: server.settings.toolTimeoutSeconds ?? usualSeconds(),
          signal,
          onProgress: (text) => context.showOutput(() => text),
        });
        // Some servers add tools in answer to a call.
        await untilAborted(server.settle(), signal).catch(() => {});
        const added = listAllowed(server).flatMap((tool) => (before.has(tool.name) ? [] : tool.name));
        if (added.length === 0) return output;
        const news: Part = {
          type: "text",
          text: `[${server.name} has new tools, for mcp_search: ${added.join(", ")}]`,
        };
        return { ...output, content: [...(output.content as Part[]), news] };
      },
    }),
  };
}

/** Every server's tools as they are now, under names that are unique. */
export function createServerTools(servers: McpServer[], usualSeconds: () => number): McpTool[] {
  const taken = new Set<string>();
  return servers.flatMap((server) =>
    listAllowed(server).map((listed) =>
      createTool(claimName(`mcp__${server.name}__${listed.name}`, taken), server, listed, usualSeconds),
    ),
  );
}
