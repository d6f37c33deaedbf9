import { createQueue } from "../../base/queue.ts";
import type { McpServerSettings } from "../../config/extension-settings.ts";
import { untilAborted } from "../../base/abort.ts";
import { messageOf, StemError } from "../../base/errors.ts";
import type { ToolOutput } from "../tool.ts";
import type { CallOptions, McpConnection } from "./client.ts";
import { type Listing, type ListingCache, openListingCache } from "./listing.ts";
import { resolveTarget, type TargetSources } from "./target.ts";

/** With its tools cached, a server starts this much later, so that it does not slow the first request. */
const CACHED_START_MS = 1_000;

export interface McpServerContext extends TargetSources {
  home: string;
  roots: readonly string[];
  warn(this: void, title: string, description: string): void;
  /** A server can quote its token in its listing, which is cached on disk. */
  redact(this: void, listing: Listing): Listing;
}

/** One MCP server through a session. It connects in the background, and again at the next call after a failure. */
export class McpServer {
  readonly name: string;
  readonly settings: McpServerSettings;
  readonly createdAt = Date.now();
  state: "idle" | "connecting" | "connected" | "failed" | "disabled";
  /** From the server, or else from the cache. It is replaced when it changes. */
  listing: Listing | undefined;
  lastError: string | undefined;

  #context: McpServerContext;
  #cache: ListingCache;
  #timer: NodeJS.Timeout | undefined;
  #connection: McpConnection | undefined;
  #connecting: Promise<McpConnection> | undefined;
  #refreshes = createQueue();
  /** Cache writes and closing connections, which `close` waits for. */
  #chores: Promise<unknown> = Promise.resolve();

  constructor(name: string, settings: McpServerSettings, context: McpServerContext) {
    this.name = name;
    this.settings = settings;
    this.#context = context;
    this.#cache = openListingCache(context.home, context.root, settings);
    this.state = settings.enabled ? "idle" : "disabled";
    if (!settings.enabled) return;
    this.listing = this.#cache.read();
    if (this.listing) this.#timer = setTimeout(() => void this.settle(), CACHED_START_MS).unref();
    else void this.settle();
  }

  /** Resolves once it has connected or failed. It does not try again after a failure. */
  async settle(): Promise<void> {
    if (this.state === "idle" || this.state === "connecting") await this.#connect().catch(() => {});
    await this.#refreshes(async () => {});
  }

  /** Delays a start that is not urgent, since a request to the model is about to be sent. */
  postpone(): void {
    if (this.state === "idle") this.#timer?.refresh();
  }

  async restart(): Promise<void> {
    if (this.state === "disabled") return;
    await this.#connecting?.catch(() => {});
    this.#disconnect("idle");
    this.lastError = undefined;
    await this.#chores;
    await this.settle();
  }

  async call(tool: string, input: Record<string, unknown>, options: CallOptions): Promise<ToolOutput> {
    const { StaleConnection } = await import("./client.ts");
    const send = async () => (await untilAborted(this.#connect(), options.signal)).call(tool, input, options);
    try {
      return await send().catch((error: unknown) => {
        if (!(error instanceof StaleConnection)) throw error;
        this.#disconnect("idle");
        return send();
      });
    } catch (error) {
      options.signal.throwIfAborted();
      // If the server has died, keep that reason, which says more than "connection closed".
      if (this.state !== "failed") this.lastError = messageOf(error);
      throw this.explainFailure();
    }
  }

  explainFailure(): StemError {
    return new StemError("failed", `The MCP server ${this.name} failed. ${this.lastError}`);
  }

  async close(): Promise<void> {
    clearTimeout(this.#timer);
    this.#disconnect("disabled");
    await this.#chores;
  }

  #connect(): Promise<McpConnection> {
    if (this.state === "disabled") return Promise.reject(new StemError("failed", "It is switched off."));
    return (this.#connecting ??= this.#open());
  }

  async #open(): Promise<McpConnection> {
    clearTimeout(this.#timer);
    this.state = "connecting";
    const { createConnection } = await import("./client.ts");
    if (this.state !== "connecting") throw new StemError("failed", "It was stopped.");
    let connection: McpConnection | undefined;
    const fail = (reason: string) => {
      // Ignore the failure of a connection that has been replaced.
      if (this.#connection !== connection) return;
      this.#disconnect("failed");
      this.#report("failed, so its tools cannot be used", reason);
    };
    try {
      this.#connection = connection = createConnection(
        resolveTarget(this.settings, this.#context),
        this.#context.roots,
        {
          onLost: fail,
          onToolsChanged: () => void this.#refresh().catch((error: unknown) => fail(messageOf(error))),
          onProblem: (problem) => this.#report("has a problem", problem),
        },
      );
      await connection.open(this.settings.startupTimeoutSeconds);
      await this.#refresh();
      if (this.#connection === connection) this.state = "connected";
      return connection;
    } catch (error) {
      fail(messageOf(error));
      throw error;
    }
  }

  /** One at a time, so that an older list never replaces a newer one. */
  #refresh(): Promise<void> {
    const connection = this.#connection;
    return this.#refreshes(async () => {
      const listing = await connection?.list(this.settings.startupTimeoutSeconds);
      if (!listing) return;
      this.listing = listing;
      this.#chores = this.#chores.then(() => this.#cache.write(this.#context.redact(listing)));
    });
  }

  #disconnect(state: McpServer["state"]): void {
    this.#chores = Promise.allSettled([this.#chores, this.#connection?.close()]);
    this.#connection = this.#connecting = undefined;
    this.state = state;
  }

  #report(headline: string, reason: string): void {
    this.lastError = reason;
    this.#context.warn(`The MCP server ${this.name} ${headline}. See /mcp.`, reason);
  }
}
