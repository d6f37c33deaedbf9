import type { ContentBlock } from "@agentclientprotocol/sdk";
import type { SteerInbox } from "../agent/session.ts";

interface Queued {
  prompt: ContentBlock[];
  /** Takes the turn that it would become out of the session's queue. */
  dequeue: AbortController;
  claimed?: boolean;
}

/** The steers that wait in a session of this process. */
export class LocalSteers implements SteerInbox {
  readonly waiting = new Map<string, Queued>();
  readonly #listeners = new Set<() => void>();

  /** The signal aborts if the steer is not to become a turn after all. */
  add(id: string, prompt: ContentBlock[]): AbortSignal {
    const dequeue = new AbortController();
    this.waiting.set(id, { prompt, dequeue });
    this.#changed();
    return dequeue.signal;
  }

  /** Its own turn has started, or the session has dropped its queue. */
  forget(id: string): void {
    if (this.waiting.delete(id)) this.#changed();
  }

  /** Undefined if it is too late. */
  withdraw(id: string): ContentBlock[] | undefined {
    const steer = this.waiting.get(id);
    if (steer?.claimed) return undefined;
    void this.remove(id);
    return steer?.prompt;
  }

  list(): string[] {
    return [...this.waiting.keys()];
  }

  async read(id: string): Promise<ContentBlock[] | undefined> {
    return this.waiting.get(id)?.prompt;
  }

  async claim(id: string): Promise<boolean> {
    const steer = this.waiting.get(id);
    if (steer) steer.claimed = true;
    return steer !== undefined;
  }

  async remove(id: string): Promise<void> {
    this.waiting.get(id)?.dequeue.abort();
    this.forget(id);
  }

  watch(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  #changed(): void {
    for (const listener of this.#listeners) listener();
  }
}
