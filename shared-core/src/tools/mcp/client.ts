// The only file that knows the MCP SDK.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import {
  StreamableHTTPClientTransport,
  StreamableHTTPError,
} from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ReadBuffer, serializeMessage } from "@modelcontextprotocol/sdk/shared/stdio.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import {
  type CallToolResult,
  CallToolResultSchema,
  ErrorCode,
  ListRootsRequestSchema,
  McpError,
  ToolListChangedNotificationSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import * as z from "zod";
import { onAbortDuring } from "../../base/abort.ts";
import { VERSION } from "../../base/version.ts";
import { codeOf, messageOf, StemError } from "../../base/errors.ts";
import type { Part } from "../../protocol/executor.ts";
import { formatSize, LIMITS } from "../../base/limits.ts";
import { type ProcessTree, startProcess } from "../../shell/process-tree.ts";
import { toObjectSchema } from "../external-call.ts";
import type { ToolOutput } from "../tool.ts";
import { fetchOverNode } from "../../system/fetch.ts";
import type { ListedTool, Listing } from "./listing.ts";
import type { Target } from "./target.ts";

const GOODBYE_MS = 200;
const MOST_PAGES = 200;
/** The largest image, in base64, that every provider takes. */
const IMAGE_CHARACTERS = 5_000_000;

/** The server has forgotten this connection and ran nothing, so the call can be sent again on a new one. */
export class StaleConnection extends Error {}

export interface ConnectionEvents {
  /** The server ended, or can no longer be reached. */
  onLost(reason: string): void;
  onToolsChanged(): void;
  /** Something was wrong, but the connection goes on. */
  onProblem(problem: string): void;
}

export interface CallOptions {
  timeoutSeconds: number;
  signal: AbortSignal;
  onProgress(this: void, text: string): void;
}

export interface McpConnection {
  open(timeoutSeconds: number): Promise<void>;
  list(timeoutSeconds: number): Promise<Listing>;
  call(name: string, input: Record<string, unknown>, options: CallOptions): Promise<ToolOutput>;
  /** Also ends an `open` that is still waiting. */
  close(): Promise<void>;
}

/** The SDK's own stdio transport ends only the process that it started, and not what a wrapper left behind. */
function createStdioTransport(
  target: Extract<Target, { type: "stdio" }>,
  events: ConnectionEvents,
): Transport {
  let starting: Promise<ProcessTree> | undefined;
  let closing: Promise<void> | undefined;
  const buffer = new ReadBuffer({ maxBufferSize: LIMITS.message });

  function receive(chunk: Buffer): void {
    try {
      buffer.append(chunk);
    } catch {
      return events.onLost(`It sent a message of more than ${formatSize(LIMITS.message)}.`);
    }
    for (;;) {
      try {
        const message = buffer.readMessage();
        if (!message) return;
        transport.onmessage?.(message);
      } catch {
        events.onProblem(
          "It prints text that is not MCP on stdout, which is ignored. Logs belong on stderr.",
        );
      }
    }
  }

  async function end(): Promise<void> {
    const tree = await starting?.catch(() => undefined);
    tree?.child.stdin?.end();
    await Promise.race([tree?.exited, sleep(GOODBYE_MS, undefined, { ref: false })]);
    await tree?.stop();
  }

  const transport: Transport = {
    async start() {
      const { child, exited } = await (starting = startProcess(target.program, target.args, {
        ...target,
        stdin: "pipe",
      }));
      let log = "";
      child.stdin?.on("error", () => {});
      child.stdout?.on("data", receive);
      child.stderr?.setEncoding("utf8").on("data", (text: string) => (log = (log + text).slice(-20_000)));
      void exited.then(({ exitCode }) => {
        // A stack trace would push the cause out of sight.
        const lines = log.split("\n").filter((line) => line.trim() && !/^\s+at /.test(line));
        events.onLost([`It exited with code ${exitCode}.`, ...lines.slice(-8)].join("\n"));
        transport.onclose?.();
      });
    },
    send: async (message) => void (await starting)?.child.stdin?.write(serializeMessage(message)),
    close: () => (closing ??= end()),
  };
  return transport;
}

// Looser than the SDK's schema, which rejects the whole list for one malformed tool.
const page = z.object({ tools: z.array(z.unknown()), nextCursor: z.string().nullish() });
const listedTool = z.object({
  name: z.string().min(1),
  description: z.string().nullish(),
  inputSchema: z.record(z.string(), z.unknown()).nullish(),
  annotations: z.object({ readOnlyHint: z.unknown().optional() }).nullish(),
  execution: z.object({ taskSupport: z.unknown().optional() }).nullish(),
});

function toImage(mimeType: string, data: string): Part {
  return /^image\/(png|jpeg|gif|webp)$/.test(mimeType) && data.length <= IMAGE_CHARACTERS
    ? { type: "image", mimeType, data }
    : {
        type: "text",
        text: `[${formatSize(Math.floor(data.length * 0.75))} of ${mimeType}, which cannot be shown]`,
      };
}

function toOutput({ content, structuredContent, isError }: CallToolResult): ToolOutput {
  const parts = content.map((item): Part => {
    if (item.type === "text") return { type: "text", text: item.text };
    if (item.type === "resource_link") return { type: "text", text: `[${item.name}](${item.uri})` };
    if (item.type !== "resource") return toImage(item.mimeType, item.data);
    const { resource } = item;
    return "text" in resource
      ? { type: "text", text: `${resource.uri}\n${resource.text}` }
      : toImage(resource.mimeType ?? "binary data", resource.blob);
  });
  // One text, so that the gate's bound holds for the whole result.
  const said = parts.flatMap((part) => (part.type === "text" && part.text) || []).join("\n");
  const images = parts.filter((part) => part.type === "image");
  const text =
    said || (structuredContent && JSON.stringify(structuredContent)) || "The tool returned no text.";
  return { content: [{ type: "text", text }, ...images], failed: isError === true };
}

export function createConnection(
  target: Target,
  roots: readonly string[],
  events: ConnectionEvents,
): McpConnection {
  const client = new Client({ name: "stemcode", version: VERSION }, { capabilities: { roots: {} } });
  client.setRequestHandler(ListRootsRequestSchema, () => ({
    roots: roots.map((root) => ({ uri: pathToFileURL(root).href })),
  }));
  client.setNotificationHandler(ToolListChangedNotificationSchema, () => events.onToolsChanged());
  const transport =
    target.type === "stdio"
      ? createStdioTransport(target, events)
      : new StreamableHTTPClientTransport(target.url, {
          requestInit: { headers: target.headers },
          fetch: fetchOverNode,
        });

  // The SDK only reports a reply's broken stream, and would leave the call to wait for its timeout.
  let waiting = 0;
  client.onerror = (error) => {
    if (waiting > 0 && error.message.startsWith("SSE stream disconnected"))
      client.ping().catch((cause: unknown) => codeOf(cause) && events.onLost(explain(cause, 0, "").message));
  };

  function explain(error: unknown, seconds: number, setting: string): Error {
    const failure = (text: string) => new StemError("failed", text, { cause: error });
    if (error instanceof McpError && error.code === Number(ErrorCode.RequestTimeout))
      return failure(`It did not answer within ${seconds} s. Raise its ${setting} if it needs longer.`);
    if (error instanceof StreamableHTTPError && (error.code === 401 || error.code === 403))
      return failure(`It refused access (${error.code}). Check its bearerTokenEnvVar and headers.`);
    if (error instanceof StreamableHTTPError)
      return failure(
        `It answered ${error.code}: ${error.message
          .replace(/^.*?endpoint: |<[^>]*>/g, " ")
          .replace(/\s+/g, " ")
          .trim()}`,
      );
    if (target.type === "http" && codeOf(error))
      return failure(
        `Cannot reach ${target.url.host} (${codeOf(error)}). Check that it is running, and its url.`,
      );
    return failure(
      error instanceof z.core.$ZodError
        ? `Its answer is not valid MCP: ${z.prettifyError(error)}`
        : messageOf(error),
    );
  }

  return {
    open: (seconds) =>
      client
        .connect(transport, { timeout: seconds * 1000 })
        .catch((error: unknown) => Promise.reject(explain(error, seconds, "startupTimeoutSeconds"))),
    async list(seconds) {
      const tools = new Map<string, ListedTool>();
      let cursor: string | undefined;
      for (let count = 0; count < MOST_PAGES && client.getServerCapabilities()?.tools; count++) {
        const found = await client
          .request({ method: "tools/list", params: { cursor } }, page, { timeout: seconds * 1000 })
          .catch((error: unknown) => Promise.reject(explain(error, seconds, "startupTimeoutSeconds")));
        for (const entry of found.tools) {
          const { data: tool } = listedTool.safeParse(entry);
          if (!tool) events.onProblem(`A malformed tool is left out: ${JSON.stringify(entry).slice(0, 80)}`);
          // One that runs only as a background task cannot be called here.
          if (!tool || tool.execution?.taskSupport === "required") continue;
          tools.set(tool.name, {
            name: tool.name,
            description: tool.description ?? "",
            parameters: toObjectSchema(tool.inputSchema ?? {}),
            readOnly: tool.annotations?.readOnlyHint === true,
          });
        }
        if (!found.nextCursor || found.nextCursor === cursor) break;
        cursor = found.nextCursor;
      }
      return { instructions: client.getInstructions()?.trim() ?? "", tools: [...tools.values()] };
    },
    async call(name, input, { timeoutSeconds, signal, onProgress }) {
      // The SDK keeps its listener after the answer, and would later cancel a call that has ended.
      const cancel = new AbortController();
      signal.throwIfAborted();
      waiting++;
      try {
        const result = client.request(
          { method: "tools/call", params: { name, arguments: input } },
          CallToolResultSchema,
          {
            signal: cancel.signal,
            timeout: timeoutSeconds * 1000,
            onprogress: ({ message, progress, total }) =>
              onProgress(message ?? [progress, total].filter((value) => value !== undefined).join(" of ")),
          },
        );
        return toOutput(await onAbortDuring(result, signal, () => cancel.abort("The user cancelled it.")));
      } catch (error) {
        const failure = explain(error, timeoutSeconds, "toolTimeoutSeconds");
        // The protocol says 404 for a session that has ended, and many servers say 400.
        if (
          error instanceof StreamableHTTPError &&
          transport.sessionId &&
          (error.code === 404 || error.code === 400)
        )
          throw new StaleConnection(failure.message);
        if (target.type === "http" && codeOf(error) && !signal.aborted) events.onLost(failure.message);
        throw failure;
      } finally {
        waiting--;
      }
    },
    async close() {
      if (transport instanceof StreamableHTTPClientTransport)
        await Promise.race([
          transport.terminateSession().catch(() => {}),
          sleep(GOODBYE_MS, undefined, { ref: false }),
        ]);
      await transport.close();
    },
  };
}
