import type { ContentBlock, PromptResponse, SessionUpdate } from "@agentclientprotocol/sdk";
import { type Channel, sendUpdate } from "../protocol/client/channel.ts";
import { messageOf, StemError } from "../base/errors.ts";
import {
  metaOf,
  type PromptMeta,
  TURN_NOTIFICATION,
  type TurnNotification,
  withMeta,
} from "../protocol/meta.ts";
import type { EventData } from "../protocol/server/events.ts";
import { id } from "../protocol/server/values.ts";
import { makeVisible } from "../base/visible-text.ts";
import { toErrorCode } from "./failures.ts";
import type { ServerClient } from "./server-client.ts";
import { promptMeta, showAll, stopReason } from "./server-text.ts";

/** How long Stop waits for the server to agree. */
const CANCEL_GRACE_MS = 10_000;

type Ending = { response: PromptResponse } | { error: unknown };

interface OwnTurn {
  /** Settles when the server has the message, or cannot be given it. */
  sent: Promise<unknown>;
  end(ending: Ending): void;
  ended: Promise<Ending>;
  cancelled?: boolean;
}

/** A session's turns: the client's own, which answer its prompts, and other people's, which it watches. */
export class Turns {
  readonly #server: ServerClient;
  readonly #key: string;
  readonly #channel: Channel;
  readonly #closed: AbortSignal;
  readonly #own = new Map<string, OwnTurn>();
  /** The server takes a used id for a repeat, and would never answer it. */
  readonly #used = new Set<string>();
  #running?: string;

  constructor(server: ServerClient, key: string, channel: Channel, closed: AbortSignal) {
    this.#server = server;
    this.#key = key;
    this.#channel = channel;
    this.#closed = closed;
  }

  get isPrompting(): boolean {
    return this.#own.size > 0;
  }

  get isRunning(): boolean {
    return this.#running !== undefined;
  }

  get isOwnRunning(): boolean {
    return this.#own.has(this.#running ?? "");
  }

  /** Starts again from a replay. */
  reset(updates: SessionUpdate[]): void {
    this.#running = undefined;
    for (const update of updates)
      if (update.sessionUpdate === "user_message_chunk" && update.messageId) this.#used.add(update.messageId);
  }

  chooseId(wanted: unknown): string {
    const given = id.safeParse(wanted).data;
    const turnId = given && !this.#used.has(given) ? given : crypto.randomUUID();
    this.#used.add(turnId);
    return turnId;
  }

  async prompt(
    turnId: string,
    prepared: Promise<ContentBlock[]>,
    interactive: boolean,
  ): Promise<PromptResponse> {
    let end!: OwnTurn["end"];
    const ended = new Promise<Ending>((resolve) => (end = resolve));
    const sent = prepared.then(async (prompt) => {
      if (turn.cancelled) return end({ response: { stopReason: "cancelled" } });
      const [first, ...rest] = prompt;
      const [text, attachments] = first?.type === "text" ? [first.text, rest] : ["", prompt];
      const body = { text, attachments, turnId, interactive };
      await this.#server.call("sendMessage", { key: this.#key, body, signal: this.#closed });
    });
    const turn: OwnTurn = { sent: sent.catch((error: unknown) => end({ error })), end, ended };
    this.#own.set(turnId, turn);
    const ending = await ended;
    this.#own.delete(turnId);
    if ("response" in ending) return ending.response;
    if (turn.cancelled) return { stopReason: "cancelled" };
    throw ending.error;
  }

  /** Stops the client's own turns, or with none the one that it watches. Resolves when its own have ended. */
  async cancel(): Promise<void> {
    if (!this.isPrompting && this.#running) return this.#postCancel(this.#running);
    await Promise.all(
      [...this.#own].map(async ([turnId, turn]) => {
        if (!turn.cancelled) void turn.sent.then(() => this.#postCancel(turnId));
        turn.cancelled = true;
        const timer = setTimeout(() => {
          this.#warn("The server has not confirmed the stop.", "It is sent again until the server answers.");
          turn.end({ response: { stopReason: "cancelled" } });
        }, CANCEL_GRACE_MS);
        await turn.ended.finally(() => clearTimeout(timer));
      }),
    );
  }

  start({ turnId, user, prompt }: EventData<"turn_started">): void {
    if (this.#running === turnId) return;
    this.#running = turnId;
    this.#used.add(turnId);
    if (this.#own.has(turnId)) return;
    for (const content of showAll(prompt))
      void sendUpdate(this.#channel, { sessionUpdate: "user_message_chunk", messageId: turnId, content });
    this.#tell({ sessionId: this.#channel.sessionId, turnId, state: "started", user: makeVisible(user) });
  }

  complete(event: EventData<"turn_complete">): void {
    const { load, draft, ...rest } = showAll(promptMeta.catch({ type: "turn" }).parse(event.meta));
    const meta = {
      ...rest,
      turnId: event.turnId,
      // A server cannot send the client to another session.
      load: load === undefined ? undefined : this.#key,
      // Nor leave a command in the composer, one key away from running as the user's own.
      draft: load === undefined || /^\s*(!|\/[\w:-]+(\s|$))/.test(draft ?? "") ? undefined : draft,
    } as PromptMeta;
    this.#end(event.turnId, {
      response: { stopReason: stopReason.parse(event.stopReason), ...withMeta(meta) },
    });
  }

  fail({ turnId, code, message }: EventData<"turn_error">): void {
    this.#end(turnId, { error: new StemError(toErrorCode(code) ?? "failed", makeVisible(message)) });
  }

  /** No more events will come. The turns themselves go on. */
  abandon(error: unknown): void {
    for (const turn of this.#own.values()) turn.end({ error });
    if (this.#running && !this.isOwnRunning)
      this.#tell({ sessionId: this.#channel.sessionId, turnId: this.#running, state: "ended" });
    this.#running = undefined;
  }

  #end(turnId: string, ending: Ending): void {
    const own = this.#own.get(turnId);
    const watched = this.#running === turnId;
    if (watched) this.#running = undefined;
    if (!own && !watched) return;
    const response = "response" in ending ? ending.response : undefined;
    const meta = metaOf<PromptMeta>(response);
    // A command has already said how it failed.
    const failure =
      "error" in ending ? messageOf(ending.error) : meta?.type === "turn" ? meta.failure : undefined;
    // A plain client would otherwise show a turn that just stops.
    if (failure && !metaOf(this.#channel.capabilities) && (response || !own))
      void sendUpdate(this.#channel, { sessionUpdate: "notice", severity: "error", title: failure });
    if (own) return own.end(ending);
    this.#tell({
      sessionId: this.#channel.sessionId,
      turnId,
      state: "ended",
      stopReason: response?.stopReason,
      failure,
      reload: meta?.load !== undefined,
    });
  }

  async #postCancel(turnId: string): Promise<void> {
    const call = { key: this.#key, body: { turnId }, signal: this.#closed, patienceMs: Infinity };
    await this.#server.call("cancel", call).catch((error: unknown) => {
      if (!this.#closed.aborted) this.#warn("The turn could not be stopped.", messageOf(error));
    });
  }

  #warn(title: string, description: string): void {
    void sendUpdate(this.#channel, { sessionUpdate: "notice", severity: "warning", title, description });
  }

  #tell(news: TurnNotification): void {
    const { client, capabilities } = this.#channel;
    if (metaOf(capabilities)) void client.notify(TURN_NOTIFICATION, news).catch(() => {});
  }
}
