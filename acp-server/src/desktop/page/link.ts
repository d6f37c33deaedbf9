import { createSplitter } from "@stemcode/core/base/split-records";
import type { PageMessage, ServerMessage } from "../messages.ts";

/** The page's connection to its server: one long response in, and one request at a time out, which keeps the order. */
export class Link {
  readonly #onProblem: (problem: string) => void;
  #id = "";
  #waiting: PageMessage[] = [];
  #sending = false;

  constructor(onProblem: (problem: string) => void) {
    this.#onProblem = onProblem;
  }

  /** Resolves when the server has gone. */
  async listen(receive: (message: ServerMessage) => void): Promise<void> {
    const response = await fetch(`connect${location.search}`, { method: "POST" }).catch(() => undefined);
    const reader = response?.body?.pipeThrough(new TextDecoderStream()).getReader();
    for (const split = createSplitter(); ;) {
      const piece = await reader?.read().catch(() => undefined);
      if (!piece || piece.done) return;
      for (const line of split(piece.value)) {
        const message = JSON.parse(line) as ServerMessage;
        if (message.type === "window") this.#id = message.id;
        receive(message);
      }
    }
  }

  post(message: PageMessage): void {
    this.#waiting.push(message);
    if (!this.#sending) void this.#send();
  }

  async #send(): Promise<void> {
    for (this.#sending = true; this.#waiting.length > 0;) {
      const body = JSON.stringify(this.#waiting.splice(0));
      // A server that has gone is reported by `listen`.
      const response = await fetch(this.#id, { method: "POST", body }).catch(() => undefined);
      if (response && !response.ok) this.#onProblem(await response.text());
    }
    this.#sending = false;
  }
}
