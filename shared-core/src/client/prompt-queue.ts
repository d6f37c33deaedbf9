import type { ContentBlock } from "@agentclientprotocol/sdk";
import type { PromptMeta } from "../protocol/meta.ts";
import { type Draft, isEmpty, toPrompt } from "./draft.ts";

/** What a queue needs of the session that it sends to. */
interface QueueTarget {
  queue: PromptQueue;
  readonly busy: boolean;
  configure(configId: string, value: string): Promise<void>;
  prompt(prompt: ContentBlock[]): Promise<{ finished: boolean; meta?: PromptMeta }>;
  stop(): void;
}

export interface QueueObserver {
  /** Something that a frontend shows has changed. */
  changed?(this: void): void;
  /** A message, or a part of one, goes back to the user to edit or to send again. */
  draftReturned?(this: void, draft: Draft): void;
  /** A turn failed or was stopped, so the messages behind it now wait for the user. */
  queuePaused?(this: void): void;
}

/**
 * Messages that wait for a session, which takes one at a time. The user can still edit or remove them. A frontend
 * that accepts messages before its session is open makes a queue of its own, and attaches it later.
 */
export class PromptQueue {
  items: Draft[] = [];
  paused = false;
  readonly #observer: QueueObserver;
  #session?: QueueTarget;
  #running?: Promise<void>;
  /** The one message that is sent although the queue is paused. */
  #urgent?: Draft;
  /** The running turn has been told to stop, so what is sent from now on is meant for after it. */
  #stopping = false;

  constructor(observer: QueueObserver) {
    this.#observer = observer;
  }

  get busy(): boolean {
    return this.#running !== undefined || this.#session?.busy === true;
  }

  /** Sends to `session` from now on, or without one holds the messages. */
  attach(session: QueueTarget | undefined): void {
    this.#session = session;
    if (session) session.queue = this;
    this.drain();
  }

  send(message: Draft | string): void {
    const draft = typeof message === "string" ? { text: message, attachments: [] } : message;
    if (this.paused && (!this.busy || this.#stopping)) return this.sendNow(draft);
    this.items = [...this.items, draft];
    this.drain();
  }

  /** Sends a message ahead of the queue, and stops the running turn to make way for it. */
  sendNow(draft: Draft): void {
    this.items = [draft, ...this.items.filter((other) => other !== draft)];
    this.#urgent = draft;
    if (this.busy) this.stop();
    this.drain();
  }

  remove(draft: Draft): void {
    this.items = this.items.filter((other) => other !== draft);
    this.paused &&= this.items.length > 0;
    this.#observer.changed?.();
  }

  /** Stops the running turn. What is queued behind it waits for the user. */
  stop(): void {
    if (this.busy && !this.#stopping) {
      this.#stopping = true;
      this.paused = this.items.length > 0;
    }
    this.#session?.stop();
  }

  /** Holds what is queued, stops this queue's own turn and waits for its end. Another user's turn goes on. */
  async pause(): Promise<void> {
    this.#urgent = undefined;
    this.paused = this.items.length > 0;
    if (this.#running) this.stop();
    await this.#running;
  }

  /** Resolves when no message of this queue runs. */
  async whenIdle(): Promise<void> {
    while (this.#running) await this.#running;
  }

  /** Sends the next message if the session is free. */
  drain(): void {
    const session = this.#session;
    const [next, ...rest] = this.items;
    if (!this.busy) this.#stopping = false;
    if (next && session && !this.busy) {
      if (this.paused && next !== this.#urgent) {
        this.#observer.queuePaused?.();
      } else {
        this.items = rest;
        this.paused &&= rest.length > 0;
        this.#running = this.#run(session, next).finally(() => {
          this.#running = undefined;
          this.drain();
        });
      }
    }
    this.#observer.changed?.();
  }

  async #run(session: QueueTarget, draft: Draft): Promise<void> {
    if (draft.mode) await session.configure("mode", draft.mode);
    if (this.#stopping) return this.#observer.draftReturned?.(draft);
    const { finished, meta } = await session.prompt(toPrompt(draft));
    if (!finished && !this.#stopping) this.paused = this.items.length > 0;
    // A command such as `/models` takes no attachments, so they wait for the message that they were meant for.
    const left = { text: meta?.draft ?? "", attachments: meta?.type === "command" ? draft.attachments : [] };
    if (!isEmpty(left)) this.#observer.draftReturned?.(left);
  }
}
