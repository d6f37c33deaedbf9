import { StemError } from "@stemcode/core/base/errors";
import type { ClientSession } from "@stemcode/core/client/session";
import type { SessionClient } from "@stemcode/core/client/session-client";
import type { ContentBlock, Session, Turn, TurnChanges, TurnResult, UndoOptions, UndoResult } from "./api.ts";
import { SdkTurn } from "./turn.ts";

export class SdkSession implements Session {
  /** The turn that gets the session's updates now. */
  turn?: SdkTurn;
  readonly #client: SessionClient;
  readonly #session: ClientSession;
  /** Settles when every prompt and undo so far has ended. */
  #idle: Promise<unknown> = Promise.resolve();

  constructor(client: SessionClient, session: ClientSession) {
    this.#client = client;
    this.#session = session;
  }

  get id(): string {
    return this.#session.id;
  }

  prompt(prompt: string | ContentBlock[], { signal }: { signal?: AbortSignal } = {}): Turn {
    if (typeof prompt !== "string" && !Array.isArray(prompt))
      throw new StemError("usage", "A prompt is a string, or an array of content blocks.");
    const blocks: ContentBlock[] = typeof prompt === "string" ? [{ type: "text", text: prompt }] : prompt;
    const turn: SdkTurn = new SdkTurn((stopped) =>
      this.#inOrder(() => {
        this.turn = turn;
        const stop = signal ? AbortSignal.any([signal, stopped]) : stopped;
        return this.#run(blocks, stop).finally(() => (this.turn = undefined));
      }),
    );
    return turn;
  }

  async changes(): Promise<TurnChanges[]> {
    return (await this.#session.call("_stemcode/changes/list", {})).turns;
  }

  undo(wanted?: string, options?: UndoOptions): Promise<UndoResult> {
    return this.#inOrder(async () => {
      const { turns } = await this.#session.call("_stemcode/changes/list", {});
      const turnId =
        wanted ??
        turns.findLast(({ undone, files }) => !undone && files.some(({ state }) => state !== "reverted"))
          ?.turnId;
      if (turnId === undefined) throw new StemError("usage", "This session has no changes to undo.");
      const { message, conflicts } = await this.#session.call("_stemcode/changes/decide", {
        turnId,
        decision: "revert",
        ...options,
      });
      return { message, conflicts };
    });
  }

  close(): Promise<void> {
    return this.#client.end(this.id, "close", undefined, { commit: "never" });
  }

  #inOrder<Result>(work: () => Promise<Result>): Promise<Result> {
    const done = this.#idle.then(work);
    this.#idle = done.catch(() => {});
    return done;
  }

  async #run(prompt: ContentBlock[], signal: AbortSignal): Promise<TurnResult> {
    // A command such as `/new` leaves the session with another transcript.
    const { items } = this.#session.transcript;
    const { turn, finished, stopReason, meta, error } = await this.#session.prompt(prompt, signal);
    if (error) throw error;
    const last = items.findLast(({ type, turnId }) => type === "message" && turnId === turn.id);
    const status = meta?.rejected
      ? "rejected"
      : stopReason === "cancelled"
        ? "stopped"
        : finished
          ? "ok"
          : "failed";
    return {
      turnId: turn.id,
      status,
      response: last?.type === "message" ? last.text.trim() : "",
      failure: status === "failed" ? (meta?.failure ?? `The model stopped (${stopReason}).`) : undefined,
      changedFiles: this.#session.changes.find(({ turnId }) => turnId === turn.id)?.files ?? [],
      metrics: turn.metrics,
    };
  }
}
