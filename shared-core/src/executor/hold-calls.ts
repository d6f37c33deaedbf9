import type { CallProgress, CallResult } from "../protocol/executor.ts";

type OnProgress = (progress: CallProgress) => void;

/** The calls that have not started. A steer ends these, and never one that is running. */
export class UnstartedCalls {
  readonly #agents = new Map<AbortController, string>();

  /** `call` gets a signal that `hold` also aborts, until the call reports that it has started. */
  run(
    agentId: string,
    signal: AbortSignal,
    onProgress: OnProgress | undefined,
    call: (signal: AbortSignal, onProgress: OnProgress) => Promise<CallResult>,
  ): Promise<CallResult> {
    const hold = new AbortController();
    this.#agents.set(hold, agentId);
    return call(AbortSignal.any([signal, hold.signal]), (progress) => {
      if (progress.type === "started") this.#agents.delete(hold);
      onProgress?.(progress);
    }).finally(() => this.#agents.delete(hold));
  }

  async hold(agentId: string): Promise<null> {
    for (const [hold, agent] of this.#agents) if (agent === agentId) hold.abort();
    return null;
  }
}
