import type { SessionUpdate } from "@agentclientprotocol/sdk";

const HOLD_MS = 200;

/** A command's answer waits for its response: if the session is replaced, the replay shows it instead. */
export class HeldAnswer {
  /** The next message is a command's answer. */
  expected = false;
  #held?: { update: SessionUpdate; timer: NodeJS.Timeout };
  readonly #show: (update: SessionUpdate) => void;

  constructor(show: (update: SessionUpdate) => void) {
    this.#show = show;
  }

  /** Shows an update, unless it is that answer. */
  pass(update: SessionUpdate): void {
    if (update.sessionUpdate === "agent_message_chunk" && this.expected) {
      this.expected = false;
      this.#held = { update, timer: setTimeout(() => this.release(), HOLD_MS) };
      return;
    }
    this.release();
    this.#show(update);
  }

  release({ show } = { show: true }): void {
    const held = this.#held;
    this.#held = undefined;
    clearTimeout(held?.timer);
    if (held && show) this.#show(held.update);
  }
}
