import { addAbortListener, EventEmitter, once } from "node:events";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import {
  CancellationTokenSource,
  createMessageConnection,
  ResponseError,
  StreamMessageReader,
  StreamMessageWriter,
} from "vscode-jsonrpc/node";
import type { ClientCapabilities, InitializeParams } from "vscode-languageserver-protocol";
import type * as z from "zod";
import { messageOf, StemError } from "../../base/errors.ts";
import type { ProcessTree } from "../../shell/process-tree.ts";
import { shortenLine } from "../../workspace/shorten-line.ts";
import { within } from "../../base/deadline.ts";
import type { Definition } from "./definitions.ts";
import { REPLIES } from "./replies.ts";

const MOST_BYTES = 64 * 1024 * 1024;
const METHOD_NOT_FOUND = -32601;
/** ContentModified and ServerCancelled, with which a server that is still loading asks to be asked again. */
const ASK_AGAIN = [-32801, -32802];

const CAPABILITIES: ClientCapabilities = {
  general: { positionEncodings: ["utf-16"] },
  window: { workDoneProgress: true },
  workspace: {
    configuration: true,
    workspaceFolders: true,
    symbol: {},
    didChangeWatchedFiles: { dynamicRegistration: true },
    workspaceEdit: { documentChanges: true, resourceOperations: ["rename"] },
  },
  textDocument: {
    synchronization: { didSave: true },
    hover: { contentFormat: ["markdown", "plaintext"] },
    definition: { linkSupport: true },
    implementation: { linkSupport: true },
    references: {},
    documentSymbol: { hierarchicalDocumentSymbolSupport: true },
    callHierarchy: {},
    rename: {},
    publishDiagnostics: { versionSupport: true },
    diagnostic: { dynamicRegistration: true },
  },
  experimental: { serverStatusNotification: true },
};

/** A running server. */
export interface LspConnection {
  definition: Definition;
  /** Aborts when the server is gone, with an error that says why. */
  ended: AbortSignal;
  /** Whether diagnostics are asked for, rather than sent unasked. */
  pullsDiagnostics(): boolean;
  /** Whether it is loading or indexing, so that answers may be incomplete. */
  isBusy(): boolean;
  request<T>(method: string, params: object, reply: z.ZodType<T>, signal: AbortSignal): Promise<T>;
  notify(method: string, params: object): void;
  onPublish(listener: (report: z.infer<typeof REPLIES.published>) => void): void;
  /** Waits until a check, made after each message, is true. */
  until(check: () => boolean, signal: AbortSignal): Promise<void>;
  stop(): Promise<void>;
}

/** Initializes a server that has just been started. On failure the server is ended. */
export async function connect(
  tree: ProcessTree,
  definition: Definition,
  root: string,
  signal: AbortSignal,
): Promise<LspConnection> {
  const { stdin, stdout, stderr } = tree.child;
  const { name, key, timeoutSeconds } = definition;
  const reader = new StreamMessageReader(stdout!);
  // The reader's timer would outlive a server that dies in the middle of a message.
  reader.partialMessageTimeout = 0;
  const rpc = createMessageConnection(reader, new StreamMessageWriter(stdin!.on("error", () => {})));
  const activity = new EventEmitter().setMaxListeners(0);
  const life = new AbortController();
  const tasks = new Set<unknown>();
  const uri = pathToFileURL(root).href;
  const workspaceFolders = [{ uri, name: basename(root) }];
  let pulls = false;
  let complaints = "";
  let unread = 0;
  let timeouts = 0;

  function end(reason: string): Promise<void> {
    life.abort(new StemError("failed", `${name} ${reason}`));
    rpc.dispose();
    return tree.stop();
  }
  function heard(): void {
    unread = 0;
    activity.emit("message");
  }

  stderr!.on("data", (chunk) => (complaints = (complaints + String(chunk)).slice(-2000)));
  stdout!.on("data", (chunk: Buffer) => {
    if ((unread += chunk.length) > MOST_BYTES) void end("sent a message of more than 64 MB");
  });
  reader.onError(() => void end("sent something that is not LSP"));
  const gone = tree.exited.then(({ exitCode }) => {
    const words = complaints.split("\n").filter((line) => line.trim());
    const last = words.find((line) => /error/i.test(line)) ?? words.at(-1);
    return end(`exited with code ${exitCode}${last ? `: ${shortenLine(last.trim(), 200)}` : ""}`);
  });
  let publish: Parameters<LspConnection["onPublish"]>[0] = () => {};
  const track = (token: unknown, active: boolean) => (active ? tasks.add(token) : tasks.delete(token));
  rpc.onUnhandledProgress(({ token, value }) => {
    track(token, Object(value).kind !== "end");
    heard();
  });
  rpc.onNotification((method, params) => {
    if (method === "experimental/serverStatus") track(method, !Object(params).quiescent);
    const report = method === "textDocument/publishDiagnostics" && REPLIES.published.safeParse(params).data;
    if (report) publish(report);
    heard();
  });
  rpc.onRequest((method, params) => {
    const { items, registrations } = Object(params);
    if (Array.isArray(registrations) && method === "client/registerCapability")
      pulls ||= registrations.some((item) => Object(item).method === "textDocument/diagnostic");
    heard();
    if (method === "workspace/configuration") return Array.isArray(items) ? items.map(() => null) : [];
    if (method === "workspace/workspaceFolders") return workspaceFolders;
    return method === "workspace/applyEdit" ? { applied: false } : null;
  });
  rpc.listen();

  async function send(method: string, params: object, waiting: AbortSignal): Promise<{ value: unknown }> {
    const source = new CancellationTokenSource();
    const listener = addAbortListener(waiting, () => life.signal.aborted || source.cancel());
    try {
      for (;;) {
        try {
          return { value: await rpc.sendRequest(method, params, source.token) };
        } catch (error) {
          if (!(error instanceof ResponseError && ASK_AGAIN.includes(error.code))) throw error;
          await sleep(200, undefined, { signal: waiting });
        }
      }
    } finally {
      listener[Symbol.dispose]();
    }
  }

  const request: LspConnection["request"] = async (method, params, reply, caller) => {
    const answer = await within(timeoutSeconds * 1000, caller, (waiting) =>
      send(method, params, waiting),
    ).catch(async (error: unknown) => {
      caller.throwIfAborted();
      // A broken pipe is noticed before the exit, but the exit gives the better error message.
      if (!stdin!.writable || !stdout!.readable) await within(2000, caller, () => gone);
      life.signal.throwIfAborted();
      const unknown = error instanceof ResponseError && error.code === METHOD_NOT_FOUND;
      const cause = unknown ? `does not offer ${method}.` : `refused: ${shortenLine(messageOf(error), 300)}`;
      throw new StemError("failed", `${name} ${cause}`);
    });
    if (!answer) {
      // One slow answer may be a large project loading. After two in a row, the server is restarted.
      if (++timeouts >= 2) await end("stopped answering");
      throw new StemError(
        "failed",
        `${name} did not answer in ${timeoutSeconds} s (languageServers.${key}.timeoutSeconds). Try again, or use text_search.`,
      );
    }
    timeouts = unread = 0;
    const parsed = reply.safeParse(answer.value);
    if (parsed.success) return parsed.data;
    throw new StemError("failed", `${name} sent a malformed answer to ${method}. Use text_search instead.`);
  };

  function notify(method: string, params: object): void {
    // A server that is gone is noticed by the next request.
    if (!life.signal.aborted && stdout!.readable) rpc.sendNotification(method, params).catch(() => {});
  }

  try {
    const params: InitializeParams = {
      // In the sandbox our process id means nothing, and a server would take us for dead.
      processId: null,
      clientInfo: { name: "StemCode" },
      rootUri: uri,
      workspaceFolders,
      capabilities: CAPABILITIES,
      initializationOptions: definition.initializationOptions,
    };
    const { capabilities } = await request("initialize", params, REPLIES.initialize, signal);
    pulls ||= Boolean(capabilities.diagnosticProvider);
    notify("initialized", {});
  } catch (error) {
    await end("did not start");
    throw error;
  }

  return {
    definition,
    ended: life.signal,
    pullsDiagnostics: () => pulls,
    isBusy: () => tasks.size > 0,
    request,
    notify,
    onPublish: (listener) => void (publish = listener),
    async until(check, caller) {
      const either = AbortSignal.any([caller, life.signal]);
      while (!check())
        await once(activity, "message", { signal: either }).catch(() => either.throwIfAborted());
    },
    stop: () => end("was stopped"),
  };
}
