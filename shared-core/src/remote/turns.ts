import type { ContentBlock, PromptResponse, SessionUpdate } from "@agentclientprotocol/sdk";
import { onAbortDuring } from "../base/abort.ts";
import { messageOf, StemError } from "../base/errors.ts";
import type { Subscriber, Subscribers, TurnEnding } from "../protocol/agent/subscribers.ts";
import { type PromptMeta, withMeta } from "../protocol/meta.ts";
import { parseCommand } from "../protocol/parse-command.ts";
import type { EventData } from "../protocol/server/events.ts";
import { makeVisible } from "../base/visible-text.ts";
import { toErrorCode } from "./failures.ts";
import type { ServerClient } from "./server-client.ts";
import { promptMeta, showAll, stopReason } from "./server-text.ts";

/** How long Stop waits for the server to agree. */
const CANCEL_GRACE_MS = 10_000;

const CANCELLED: PromptResponse = { stopReason: "cancelled" };

interface OwnTurn {
  /** Absent once a replay has replaced what the sender showed of its prompt. */
  sender?: Subscriber;
  end(ending: TurnEnding): void;
}

/** A session's turns: those that answer prompts from here, and other people's, which are only watched. */
export class Turns {
  readonly #server: ServerClient;
  readonly #key: string;
  readonly #subscribers: Subscribers;
  readonly #closed: AbortSignal;
  readonly #own = new Map<string, OwnTurn>();
  /** The server takes a used id for a repeat, and would never answer it. */
  readonly #used = new Set<string>();
  /** Those that were sent from here. */
  readonly #steers = new Set<string>();
  #running?: string;

  constructor(server: ServerClient, key: string, subscribers: Subscribers, closed: AbortSignal) {
    this.#server = server;
    this.#key = key;
    this.#subscribers = subscribers;
    this.#closed = closed;
  }

  get isPrompting(): boolean {
    return this.#own.size > 0;
  }

  get isRunning(): boolean {
    return this.#running !== undefined;
  }

  get isOwnRunning(): boolean {
    return this.#own.has(this.#running ?? "") || this.#steers.has(this.#running ?? "");
  }

  has(turnId?: string): boolean {
    return turnId === undefined ? this.#used.size > 0 : this.#used.has(turnId);
  }

  /** The stream starts again after these updates. */
  restart(updates: SessionUpdate[]): void {
    this.#running = undefined;
    this.#subscribers.endTurn();
    for (const own of this.#own.values()) own.sender = undefined;
    for (const update of updates) {
      if (update.sessionUpdate !== "user_message_chunk" || !update.messageId) continue;
      this.#used.add(update.messageId);
      // Its `turn_complete` is before the point at which the stream starts.
      this.#own.get(update.messageId)?.end({ response: { stopReason: "end_turn" } });
    }
  }

  async prompt(
    turnId: string,
    prepared: Promise<ContentBlock[]>,
    sender: Subscriber,
    signal: AbortSignal,
  ): Promise<PromptResponse> {
    let end!: OwnTurn["end"];
    const ended = new Promise<TurnEnding>((resolve) => (end = resolve));
    this.#used.add(turnId);
    this.#own.set(turnId, { sender, end });
    const sent = prepared
      .then(async (prompt) => {
        if (signal.aborted) return end({ response: CANCELLED });
        await this.#post(prompt, { turnId, interactive: sender.frontend.attended });
      })
      .catch((error: unknown) => end({ error }));
    let timer: ReturnType<typeof setTimeout> | undefined;
    const cancel = () => {
      void sent.then(() => this.#postCancel(turnId));
      timer = setTimeout(() => {
        this.#warn("The server has not confirmed the stop.", "It is sent again until the server answers.");
        end({ response: CANCELLED });
      }, CANCEL_GRACE_MS);
    };
    const ending = await onAbortDuring(ended, signal, cancel);
    clearTimeout(timer);
    this.#own.delete(turnId);
    if ("response" in ending) return ending.response;
    if (signal.aborted) return CANCELLED;
    throw ending.error;
  }

  /** Resolves once the server has stored it. */
  async steer(turnId: string, prompt: ContentBlock[]): Promise<void> {
    this.#steers.add(turnId);
    await this.#post(prompt, { turnId, interactive: this.#subscribers.frontend.attended, steer: true });
    this.#used.add(turnId);
  }

  /** Undefined if it is too late. */
  async withdraw(turnId: string): Promise<ContentBlock[] | undefined> {
    const { prompt } = await this.#server.call("withdrawSteer", {
      key: this.#key,
      body: { turnId },
      signal: this.#closed,
    });
    // No steer is a command, and a server must not leave one in the composer.
    return prompt &&
      !parseCommand(prompt.map((block) => (block.type === "text" ? block.text : "")).join("\n"))
      ? showAll(prompt)
      : undefined;
  }

  cancelRunning(): void {
    if (this.#running) void this.#postCancel(this.#running);
  }

  start({ turnId, user, prompt }: EventData<"turn_started">): void {
    if (this.#running === turnId) return;
    this.#running = turnId;
    this.#used.add(turnId);
    const sender = this.#own.get(turnId)?.sender;
    this.#subscribers.beginTurn({ turnId, user: makeVisible(user), sender }, () => showAll(prompt));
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
    this.#subscribers.endTurn();
    this.#running = undefined;
  }

  #end(turnId: string, ending: TurnEnding): void {
    if (this.#running === turnId) {
      this.#running = undefined;
      this.#subscribers.endTurn(ending);
    }
    this.#own.get(turnId)?.end(ending);
  }

  async #post(
    prompt: ContentBlock[],
    options: { turnId: string; interactive: boolean; steer?: boolean },
  ): Promise<void> {
    const [first, ...rest] = prompt;
    const [text, attachments] = first?.type === "text" ? [first.text, rest] : ["", prompt];
    await this.#server.call("sendMessage", {
      key: this.#key,
      body: { text, attachments, ...options },
      signal: this.#closed,
    });
  }

  async #postCancel(turnId: string): Promise<void> {
    const call = { key: this.#key, body: { turnId }, signal: this.#closed, patienceMs: Infinity };
    await this.#server.call("cancel", call).catch((error: unknown) => {
      if (!this.#closed.aborted) this.#warn("The turn could not be stopped.", messageOf(error));
    });
  }

  #warn(title: string, description: string): void {
    this.#subscribers.frontend.notify({ severity: "warning", title, description });
  }
}
