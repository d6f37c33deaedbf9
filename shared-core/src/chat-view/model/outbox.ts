import { formatSize, LIMITS } from "../../base/limits.ts";
import type { TurnNotification } from "../../protocol/meta.ts";
import type { Chat } from "./chat.ts";
import { EMPTY_DRAFT, isEmpty, joinDrafts, toPrompt, type Draft } from "./draft.ts";
import type { Session } from "./session.ts";

/** Room for the envelope around a prompt. */
const LARGEST_PROMPT = LIMITS.message - 4096;

/** The composer's draft and the queue behind it. A session takes one prompt at a time. */
export class Outbox {
  draft = EMPTY_DRAFT;
  queue: Draft[] = [];
  /** A turn failed or was stopped, so what was queued behind it waits for the user. */
  paused = false;
  /** Why the composer took something amiss. */
  problem?: string;
  readonly #chat: Chat;
  #running?: Promise<void>;
  #urgent?: Draft;
  /** The running turn has been told to stop, so what is sent from now on is meant for after it. */
  #stopping = false;

  constructor(chat: Chat) {
    this.#chat = chat;
  }

  get busy(): boolean {
    return this.#running !== undefined || this.#chat.session?.watched !== undefined;
  }

  get unsent(): string {
    return [...this.queue, this.draft]
      .map(({ text }) => text)
      .filter((text) => text.trim())
      .join("\n\n");
  }

  edit(draft: Draft, problem?: string): void {
    this.draft = draft;
    this.problem = problem;
    this.#chat.changed();
  }

  /** Puts text that was never answered back into the composer. */
  restore(text: string): void {
    this.edit(joinDrafts({ text, attachments: [] }, this.draft));
  }

  addToDraft(addition: Draft): void {
    this.edit(joinDrafts(this.draft, addition));
    this.#chat.focusComposer();
  }

  sendDraft(): void {
    const { draft } = this;
    if (isEmpty(draft)) return;
    const size = new Blob([JSON.stringify(draft)]).size;
    if (size > LARGEST_PROMPT) {
      const limit = formatSize(LIMITS.message);
      return this.edit(draft, `The message is ${formatSize(size)} and the limit is ${limit}. Attach less.`);
    }
    this.draft = EMPTY_DRAFT;
    this.problem = undefined;
    this.send(draft);
  }

  send(message: Draft | string): void {
    const draft = typeof message === "string" ? { text: message, attachments: [] } : message;
    this.#chat.showConversation();
    if (this.paused && (!this.busy || this.#stopping)) return this.sendNow(draft);
    this.queue = [...this.queue, draft];
    this.#chat.wake();
    this.drain();
  }

  /** Sends a message ahead of the queue, and stops the running turn to make way for it. */
  sendNow(draft: Draft): void {
    this.queue = [draft, ...this.queue.filter((other) => other !== draft)];
    this.#urgent = draft;
    this.#chat.wake();
    if (this.busy) this.stop();
    this.drain();
  }

  remove(draft: Draft): void {
    this.queue = this.queue.filter((other) => other !== draft);
    this.paused &&= this.queue.length > 0;
    this.#chat.changed();
  }

  /** Stops the running turn. What is queued behind it waits for the user. */
  stop(): void {
    if (this.busy && !this.#stopping) {
      this.#stopping = true;
      this.paused = this.queue.length > 0;
    }
    this.#chat.session?.cancel();
    this.#chat.asks.cancelAll();
  }

  /** Stops the running turn, and waits for its end. What is queued stays queued. */
  async settle(): Promise<void> {
    this.#urgent = undefined;
    this.paused = this.queue.length > 0;
    this.stop();
    await this.#running;
  }

  /** As `settle`, except that a server's turn which this view only watches goes on. */
  async leave(): Promise<void> {
    if (this.#running || !this.#chat.session?.remote) return this.settle();
    this.#urgent = undefined;
    this.paused = this.queue.length > 0;
  }

  /** The queue waits for a turn that was started elsewhere as it does for its own. */
  watch(session: Session, news: TurnNotification): void {
    session.watch(news);
    if (news.state === "started" || this.#running || session !== this.#chat.session) return;
    this.#stopping = false;
    if (news.reload) void this.#chat.open({ type: "load", id: session.id });
    else this.drain();
  }

  drain(): void {
    const { session, phase } = this.#chat;
    const [next, ...rest] = this.queue;
    const held = this.paused && next !== this.#urgent;
    if (next && session && phase.type === "ready" && !this.busy && !held) {
      this.queue = rest;
      this.paused &&= rest.length > 0;
      this.#running = this.#run(session, next).finally(() => {
        this.#running = undefined;
        this.#stopping = false;
        this.drain();
      });
    }
    this.#chat.changed();
  }

  async #run(session: Session, draft: Draft): Promise<void> {
    if (draft.mode) await session.configure("mode", draft.mode);
    if (this.#stopping) return this.addToDraft(draft);
    const start = session.transcript.items.length;
    const { finished, meta } = await session.prompt(toPrompt(draft));
    if (!finished && !this.#stopping) this.paused = this.queue.length > 0;
    const id = meta?.load ?? (finished && session.overtaken ? session.id : undefined);
    if (id) await this.#chat.open({ type: "load", id }, session.transcript.items.slice(start));
    // A command such as `/models` takes no attachments, so they wait for the message that they were meant for.
    const left = { text: meta?.draft ?? "", attachments: meta?.type === "command" ? draft.attachments : [] };
    if (!isEmpty(left)) this.addToDraft(left);
  }
}
