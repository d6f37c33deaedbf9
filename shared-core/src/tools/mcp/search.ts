// The way to MCP tools that the prompt does not declare: there are too many, or they came after it was fixed.
import * as z from "zod";
import { untilAborted } from "../../base/abort.ts";
import { StemError } from "../../base/errors.ts";
import { parseJson } from "../../base/fallible.ts";
import { rankByWords } from "../../workspace/rank-by-words.ts";
import { defineTool, type Tool } from "../tool.ts";
import type { McpServer } from "./server.ts";
import { listAllowed, type McpTool } from "./server-tools.ts";

const FULL_MATCHES = 5;
const NAMED_MATCHES = 40;
const NAMES_CHARACTERS = 1_600;
const ADVICE_CHARACTERS = 2_000;

/** A server's own advice to the model, if it has any. */
export function quoteAdvice({ name, listing }: McpServer): string[] {
  const advice = listing?.instructions.slice(0, ADVICE_CHARACTERS).replace(/[\ud800-\udbff]$/, "");
  return advice ? [`The server ${name} says:\n${advice}`] : [];
}

/** Tells the model what there is to search for, in a fixed amount of text however many tools there are. */
export function summariseUndeclared(tools: McpTool[]): string[] {
  const servers = [...new Set(tools.map(({ server }) => server))];
  const lines = servers.map((server) => {
    const names = tools.flatMap((tool) =>
      tool.server === server ? tool.name.split("__").slice(2).join("__") : [],
    );
    let room = NAMES_CHARACTERS / servers.length;
    const shown = names.filter((name) => (room -= name.length + 2) >= 0);
    const rest = names.length > shown.length ? [`${names.length - shown.length} more`] : [];
    return `- ${server.name}: ${[...shown, ...rest].join(", ")}`;
  });
  return lines.length > 0 ? [`Find these tools with mcp_search:\n${lines.join("\n")}`] : [];
}

export function createSearchTools(listServers: () => McpServer[], listTools: () => McpTool[]): Tool[] {
  const advised = new Set<string>();

  function search(query: string, agentId: string): string {
    const found = rankByWords(listTools(), query, ({ name, description }) => ({
      title: name.slice("mcp__".length),
      body: description,
    }));
    if (found.length === 0) {
      const states = listServers().map((server) =>
        server.state === "failed"
          ? server.explainFailure().message
          : `${server.name}: ${listAllowed(server).length} tools`,
      );
      return ["No tool matches. Try other words, or a server's name.", ...states].join("\n");
    }
    const best = found.slice(0, FULL_MATCHES);
    const others = found.slice(FULL_MATCHES, FULL_MATCHES + NAMED_MATCHES).map(({ name }) => name);
    const isNew = (key: string) => !advised.has(key) && advised.add(key);
    return [
      ...best.map(
        ({ name, description, parameters }) =>
          `${name}: ${description}\nArguments: ${JSON.stringify(parameters)}`,
      ),
      ...(others.length > 0 ? [`Weaker matches: ${others.join(", ")}`] : []),
      ...best.flatMap(({ server }) => (isNew(`${agentId} ${server.name}`) ? quoteAdvice(server) : [])),
    ].join("\n\n");
  }

  return [
    defineTool({
      name: "mcp_search",
      description:
        "Find more tools of the user's MCP servers by keywords. Gives their names and arguments for mcp_call.",
      tag: "mcp",
      kind: "search",
      schema: z.object({ query: z.string() }),
      prepare: async ({ query }, { agentId }) => ({
        title: `Search MCP tools for ${query}`,
        effects: [{ kind: "program", canWrite: false }],
        preapproved: true,
        async run({ signal }) {
          // A server that hangs must not hold up a search that the others can answer.
          const pending = listServers().filter(({ listing, state }) => !listing && state === "connecting");
          const words = query.toLowerCase();
          const named = pending.filter(({ name }) => words.includes(name.toLowerCase()));
          const answerable =
            rankByWords(listTools(), query, ({ name }) => ({ title: name, body: "" })).length > 0;
          await untilAborted(
            Promise.all((answerable ? named : pending).map((server) => server.settle())),
            signal,
          );
          return { content: search(query, agentId) };
        },
      }),
    }),
    defineTool({
      name: "mcp_call",
      description: "Call a tool that mcp_search found.",
      tag: "mcp",
      kind: "other",
      // Text, since some providers let a model fill only the properties that a schema names.
      schema: z.object({ name: z.string(), arguments: z.string().optional().describe("A JSON object") }),
      // A well-formed call never gets here: the gate sees the tool that it names.
      prepare() {
        throw new StemError(
          "usage",
          "Give a tool's whole name from mcp_search (mcp__SERVER__TOOL), and its arguments as one JSON object.",
        );
      },
    }),
  ];
}

/** The call inside an `mcp_call`, so that rules, hooks and the audit log see the real tool. */
export function unwrapCall(input: unknown): { name: string; arguments: unknown } | undefined {
  const { name, arguments: given } = Object(input) as Record<string, unknown>;
  if (typeof name !== "string" || !name.startsWith("mcp__")) return undefined;
  const parsed = typeof given === "string" ? parseJson(given.trim() || "{}") : (given ?? {});
  return parsed === undefined ? undefined : { name, arguments: parsed };
}
