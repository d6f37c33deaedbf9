import type { CallProgress } from "@stemcode/core/protocol/executor";
import type { Answer, SessionEvent } from "../session-events.ts";
import type { SessionState, Wait } from "../session-state.ts";
import type { StoredEvent } from "../store/store.ts";
import type { HeldSession } from "./held-session.ts";

export interface Letter extends Pick<Wait, "id" | "to" | "callId"> {
  /** Absent for the cloud, which is only noted as having been asked. */
  event?: SessionEvent;
}

export interface WaitOptions {
  signal: AbortSignal;
  onProgress?: (progress: CallProgress) => void;
  /** Whether an answer can still come. */
  isReachable: (state: SessionState) => boolean;
}

/** What a turn has asked of executors and watchers. It outlives the owner, so nothing is asked twice. */
export class Mailbox {
  #session: HeldSession;
  #keeps: (callId: string) => boolean;
  #finished = new Set<string>();

  /** `keeps` says whether a call could still be made again by another owner. */
  constructor(session: HeldSession, keeps: (callId: string) => boolean) {
    this.#session = session;
    this.#keeps = keeps;
  }

  /** What an earlier owner sent under this id. */
  find(id: string): Wait | undefined {
    return this.#session.state.waits.find((wait) => wait.id === id);
  }

  /** False if the executor was replaced first, in which case nothing went out. */
  send({ event, ...wait }: Letter, isReachable: WaitOptions["isReachable"]): Promise<boolean> {
    return this.#session.change(({ record: { state }, emit }) => {
      if (!isReachable(state)) return false;
      state.waits = state.waits.filter(
        ({ id, callId }) => !this.#finished.has(id) || (callId && this.#keeps(callId)),
      );
      state.waits.push({ ...wait, event: event && emit(event) });
      return true;
    });
  }

  /** Lets the next `send` forget a wait. Without this it lasts until the turn ends. */
  finish(id: string): void {
    const { waits } = this.#session.state;
    for (const old of this.#finished) if (!waits.some((wait) => wait.id === old)) this.#finished.delete(old);
    this.#finished.add(id);
  }

  /** Gives up on an answer, so that it is neither sent again nor accepted. */
  async withdraw(id: string, event?: SessionEvent): Promise<void> {
    await this.#session.change(({ record: { state }, emit }) => {
      state.waits = state.waits.filter((wait) => wait.id !== id);
      if (event) emit(event);
    });
  }

  /** Still accepts the answer, but does not send the intent again. */
  async cancel(id: string): Promise<void> {
    await this.#session.change(({ record: { state }, emit }) => {
      const wait = state.waits.find((candidate) => candidate.id === id);
      if (!wait || wait.answer) return;
      wait.event = undefined;
      emit({ type: "intent_cancelled", data: { intentId: id }, to: wait.to });
    });
  }

  /** The answer, or undefined once none can come or `signal` aborts. */
  receive(id: string, { signal, onProgress, isReachable }: WaitOptions): Promise<Answer | undefined> {
    const session = this.#session;
    return new Promise((resolve, reject) => {
      const end = (outcome: Answer | undefined | Promise<Answer>) => {
        session.off("event", onEvent).off("state", check);
        signal.removeEventListener("abort", check);
        resolve(outcome);
      };
      const onEvent = ({ type, data }: StoredEvent) => {
        if (type === "answered" && data.id === id) end(data.answer);
        if (type === "progress" && data.id === id) onProgress?.(data.progress);
      };
      const check = () => {
        const stored = this.find(id)?.answer;
        if (session.signal.aborted) reject(session.signal.reason);
        else if (stored) end(session.read(stored, "answered").then(({ answer }) => answer));
        else if (signal.aborted || !isReachable(session.state)) end(undefined);
      };
      session.on("event", onEvent).on("state", check);
      signal.addEventListener("abort", check);
      check();
    });
  }
}
