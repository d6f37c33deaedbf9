import type {
  ContentBlock,
  LoadSessionResponse,
  PromptResponse,
  SessionUpdate,
} from "@agentclientprotocol/sdk";
import { type Channel, createFrontend, sendUpdate } from "../protocol/client/channel.ts";
import { messageOf, StemError } from "../base/errors.ts";
import type { Frontend } from "../protocol/frontend.ts";
import {
  CHANGES_NOTIFICATION,
  type ChangesNotification,
  metaOf,
  type SessionMeta,
  withMeta,
} from "../protocol/meta.ts";
import type { ServerEvent } from "../protocol/server/events.ts";
import { type CallGuard, guardCalls } from "./call-guard.ts";
import { followSession, type StreamOptions } from "./event-stream.ts";
import { ServerError, unreadable } from "./failures.ts";
import type { LocalSide, Opening, OpenParams } from "./local-side.ts";
import { ServerAsks } from "./server-asks.ts";
import type { ServerClient } from "./server-client.ts";
import { checkUpdate, opening, type Relayed, type RelayedResult, RESULTS, showAll } from "./server-text.ts";
import { withOwnCommands } from "./switch-commands.ts";
import { Turns } from "./turns.ts";

/** A change of replica is over sooner, and needs no word. */
const QUIET_OUTAGE_MS = 3000;

export interface SessionOptions extends Pick<StreamOptions, "permit" | "onConnection"> {
  server: ServerClient;
  /** False on the server's own page. Otherwise the server's approvals and questions are labelled as its own. */
  onUsersMachine: boolean;
  /** Awaited before a session is first shown. */
  onOpen?(opening: Opening): Promise<LocalSide>;
}

/** A server's session that a client has open. */
export class RemoteSession {
  readonly key: string;
  readonly channel: Channel;
  readonly params: OpenParams;
  readonly frontend: Frontend;
  readonly turns: Turns;
  readonly #options: SessionOptions;
  readonly #guard: CallGuard;
  readonly #asks: ServerAsks;
  readonly #closed = new AbortController();
  #following = new AbortController();
  #local?: LocalSide;
  #executorId?: string;
  #failure?: unknown;
  #prompted = false;
  #greeted = false;
  #editorTimeout = () => 0;
  #outage?: ReturnType<typeof setTimeout> | "reported";

  constructor(options: SessionOptions, channel: Channel, key: string, params: OpenParams) {
    const { server, onUsersMachine } = options;
    this.key = key;
    this.channel = channel;
    this.params = params;
    this.#options = options;
    this.#guard = guardCalls(
      createFrontend(channel, () => this.#editorTimeout()),
      (update) => void sendUpdate(channel, update),
    );
    this.frontend = this.#guard.frontend;
    this.turns = new Turns(server, key, channel, this.#closed.signal);
    this.#asks = new ServerAsks({
      frontend: this.frontend,
      labelled: onUsersMachine,
      redact: (values) => this.#local?.answer?.(values) ?? values,
      post: (body, signal) => server.call("answer", { key, body, signal, patienceMs: Infinity }),
    });
  }

  async attach(created: boolean): Promise<void> {
    const { key, params, frontend, channel } = this;
    this.#local = await this.#options.onOpen?.({
      key,
      created,
      params,
      frontend,
      capabilities: channel.capabilities,
      setEditorTimeout: (seconds) => (this.#editorTimeout = seconds),
    });
    this.#executorId = this.#local?.executorId;
  }

  /** Follows the session from now on, and with `replay` first sends what has happened. */
  async show(replay: boolean): Promise<LoadSessionResponse> {
    const { server } = this.#options;
    if (this.turns.isPrompting)
      throw new StemError("usage", "This session is busy. Wait for the turn to end, or cancel it.");
    const found = await server.call("getReplay", { key: this.key, signal: this.#closed.signal });
    const opened = showAll(opening.safeParse(found.opened).data);
    if (!opened) throw unreadable(server.url, "a session");
    this.#following.abort();
    this.#asks.withdrawAll();
    this.#failure = undefined;
    const { signal } = (this.#following = new AbortController());
    const updates = found.updates.flatMap((update) => checkUpdate(update) ?? []);
    this.turns.reset(updates);
    for (const [index, update] of replay ? updates.entries() : []) {
      const written = sendUpdate(this.channel, update);
      // Waiting now and then keeps a long session from piling up in memory.
      if (index % 200 === 199) await written;
    }
    // After the reply: a client drops updates for a session that it does not know yet.
    setTimeout(() => {
      if (signal.aborted) return;
      this.#pass({ sessionUpdate: "available_commands_update", availableCommands: found.commands });
      void this.#follow(found.lastEventId, signal);
    });
    const meta: SessionMeta = {
      sessionId: this.channel.sessionId,
      provider: opened._meta?.stemcode?.provider,
      remote: { running: found.session.status === "running" },
    };
    return { ...opened, ...withMeta(meta) };
  }

  async prompt(wantedId: unknown, prompt: ContentBlock[]): Promise<PromptResponse> {
    if (this.#failure) throw this.#failure;
    this.#prompted = true;
    const turnId = this.turns.chooseId(wantedId);
    const prepared = this.#local?.prompt?.(turnId, prompt) ?? Promise.resolve(prompt);
    return this.turns.prompt(turnId, prepared, this.frontend.attended);
  }

  cancel(): Promise<void> {
    this.#local?.cancel?.();
    return this.turns.cancel();
  }

  async request<Method extends Relayed>(
    method: Method,
    params: Record<string, unknown>,
    signal = this.#closed.signal,
  ): Promise<RelayedResult<Method>> {
    const { server } = this.#options;
    const relay = async () => {
      const { result } = await server.call("relay", { key: this.key, body: { method, params }, signal });
      const checked = RESULTS[method].safeParse(result);
      if (!checked.success) throw unreadable(server.url, "a reply");
      return showAll(checked.data);
    };
    return (await (this.#local?.request?.(method, params, relay) ?? relay())) as RelayedResult<Method>;
  }

  /** Ends the client's own work as a local session would, with a commit. Other people's turns go on. */
  async finish(signal: AbortSignal): Promise<void> {
    if (this.turns.isPrompting) await this.cancel();
    if (this.#prompted && this.#executorId && !this.#failure && !this.turns.isRunning)
      await this.request("_stemcode/commit", {}, signal);
  }

  /** Stops watching. Nothing on the server is stopped. */
  async close(): Promise<void> {
    if (this.#closed.signal.aborted) return;
    this.#closed.abort();
    this.#stop(new StemError("interrupted", "The session was closed here. It continues on the server."));
    await this.#local?.close();
  }

  #stop(error: unknown): void {
    this.#failure = error;
    this.#following.abort();
    this.#asks.withdrawAll();
    this.turns.abandon(error);
    if (this.#outage !== "reported") clearTimeout(this.#outage);
  }

  async #follow(lastEventId: string, signal: AbortSignal): Promise<void> {
    const { server, permit, onConnection = (lost?: StemError) => this.#report(lost) } = this.#options;
    const deliver = (event: ServerEvent) => (signal.aborted ? undefined : this.#deliver(event));
    const receive = (event: ServerEvent) =>
      this.#local?.event ? this.#local.event(event, deliver) : deliver(event);
    while (!signal.aborted) {
      const executor = this.#executorId;
      try {
        const options = { key: this.key, executor, lastEventId, signal, permit, onConnection };
        for await (const { id, ...event } of followSession(server, options)) {
          lastEventId = id ?? lastEventId;
          if (!this.#greeted) this.#local?.opened?.();
          this.#greeted = true;
          // The stream ends here, and the next one only watches.
          if (event.type === "executor_replaced") this.#executorId = undefined;
          if (event.type === "executor_replaced" && !executor) throw unreadable(server.url, "an event");
          receive(event);
        }
      } catch (error) {
        if (executor && error instanceof ServerError && error.status === 409) {
          this.#executorId = undefined;
          receive({ type: "executor_replaced", data: { wantsHandover: false } });
          continue;
        }
        if (!this.turns.isPrompting) this.frontend.notify({ severity: "error", title: messageOf(error) });
        this.#stop(error);
        this.#local?.failed?.(error);
      }
    }
  }

  #report(lost?: StemError): void {
    if (this.#outage === "reported") this.frontend.notify({ severity: "info", title: "Connected again." });
    else clearTimeout(this.#outage);
    this.#outage =
      lost &&
      setTimeout(() => {
        this.#outage = "reported";
        const title = "The connection to the server is lost. Trying again…";
        this.frontend.notify({ severity: "warning", title, description: lost.message });
      }, QUIET_OUTAGE_MS);
  }

  #deliver({ type, data }: ServerEvent): void {
    switch (type) {
      case "turn_started":
        return this.turns.start(data);
      case "turn_complete":
        return this.turns.complete(data);
      case "turn_error":
        return this.turns.fail(data);
      case "assistant_delta": {
        const { text, messageId } = data;
        return this.#pass({
          sessionUpdate: "agent_message_chunk",
          messageId,
          content: { type: "text", text },
        });
      }
      case "session_update":
        // Clients offer to send the last user message again, so only `turn_started` may add one.
        return data.update.sessionUpdate === "user_message_chunk" ? undefined : this.#pass(data.update);
      case "changes":
        return void this.#announceChanges(data).catch(() => {});
      case "ask":
        return this.#asks.pose(data, this.turns.isOwnRunning);
      case "ask_closed":
        return this.#asks.withdraw(data.askId);
      default:
      // The rest are for an executor, or for the page around the chat.
    }
  }

  #pass(given: SessionUpdate): void {
    const update = checkUpdate(given);
    if (update) this.#guard.pass(withOwnCommands(update));
  }

  async #announceChanges(told: Omit<ChangesNotification, "sessionId">): Promise<void> {
    const { client, capabilities } = this.channel;
    if (!metaOf(capabilities)) return;
    const { turns } = this.#local?.request ? await this.request("_stemcode/changes/list", {}) : showAll(told);
    await client.notify<ChangesNotification>(CHANGES_NOTIFICATION, {
      sessionId: this.channel.sessionId,
      turns,
    });
  }
}
