import { untilAborted } from "../base/abort.ts";

interface Work {
  turnId?: string;
  stop: AbortController;
}

/** A session's turns, commands and commits, which run one at a time in the order that they came. */
export class WorkQueue {
  /** The first is running. */
  readonly #works: Work[] = [];
  #idle: Promise<unknown> = Promise.resolve();

  has(turnId?: string): boolean {
    return this.#works.some((work) => work.turnId && work.turnId === (turnId ?? work.turnId));
  }

  /** If it is stopped while it waits, `task` never runs and the result is undefined. */
  run<T>(
    task: (signal: AbortSignal) => Promise<T>,
    request: AbortSignal,
    turnId?: string,
  ): Promise<T | undefined> {
    const work = { turnId, stop: new AbortController() };
    const signal = AbortSignal.any([work.stop.signal, request]);
    const earlier = this.#idle;
    const isFirst = this.#works.push(work) === 1;
    const result = (
      isFirst
        ? task(signal)
        : untilAborted(earlier, signal).then(
            () => (signal.aborted ? undefined : task(signal)),
            () => undefined,
          )
    ).finally(() => this.#works.splice(this.#works.indexOf(work), 1));
    this.#idle = Promise.allSettled([earlier, result]).then(() => {});
    return result;
  }

  stopRunning(): void {
    this.#works[0]?.stop.abort();
  }

  /** Resolves once nothing runs. */
  async stopAll(): Promise<void> {
    for (const { stop } of this.#works) stop.abort();
    await this.#idle;
  }
}
