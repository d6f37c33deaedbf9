import { Readable } from "node:stream";
import { StemError } from "@stemcode/core/base/errors";
import type { PendingApproval, PendingQuestion, UserRequest } from "@stemcode/core/client/user-requests";
import type { Approval, Question, SessionUpdate, Turn, TurnEvent, TurnResult } from "./api.ts";

function toApproval(request: PendingApproval): Approval {
  const { title, kind, name, content } = request.call;
  const offersAlways = request.options.some(({ optionId }) => optionId === "always");
  return {
    type: "approval",
    title,
    kind,
    tool: name,
    reason: request.reason,
    content,
    allow: ({ always } = {}) => request.choose(always && offersAlways ? "always" : "once"),
    reject: (reason) => request.choose("reject", reason),
  };
}

function toQuestion(request: PendingQuestion): Question {
  const { message, options, multiple, allowOther } = request;
  function answer(...values: string[]): void {
    const offered = options?.map(({ value }) => value) ?? [];
    const chosen = values.filter((value) => offered.includes(value));
    const other = values.filter((value) => !offered.includes(value)).join("\n");
    if (other && options && !allowOther)
      throw new StemError("usage", `"${other}" is not an option. Answer with one of: ${offered.join(", ")}.`);
    request.answer({ chosen, typed: other });
  }
  return { type: "question", message, options, multiple, allowOther, answer };
}

export class SdkTurn implements Turn {
  /** Holds the events until the program reads them. */
  readonly #events = new Readable({ objectMode: true, read() {} });
  readonly #stop = new AbortController();
  readonly #result: Promise<TurnResult>;
  #isRead = false;

  constructor(run: (stopped: AbortSignal) => Promise<TurnResult>) {
    this.#result = run(this.#stop.signal);
    void Promise.allSettled([this.#result]).then(() => this.#events.push(null));
  }

  showUpdate(update: SessionUpdate): void {
    this.#events.push({ type: "update", update });
  }

  showRequest(request: UserRequest): void {
    this.#events.push(request);
  }

  async *[Symbol.asyncIterator](): AsyncIterator<TurnEvent> {
    if (this.#isRead)
      throw new StemError("usage", "A turn can be iterated over only once, and before its result.");
    this.#isRead = true;
    try {
      for await (const event of this.#events as AsyncIterable<
        UserRequest | (TurnEvent & { type: "update" })
      >) {
        if (event.type === "update") yield event;
        else if (!event.signal.aborted) {
          yield event.type === "question" ? toQuestion(event) : toApproval(event);
          // Only a request's first answer counts.
          if (event.type === "question") event.cancel();
          else event.choose("reject");
        }
      }
      await this.#result;
    } finally {
      this.#stop.abort();
    }
  }

  async result(): Promise<TurnResult> {
    // A loop that begins in the same tick still gets the events.
    await Promise.resolve();
    if (!this.#isRead) for await (const _ of this);
    return this.#result;
  }
}
