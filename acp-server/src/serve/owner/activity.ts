/** What a session's work is doing, which tells whether another owner could carry on from here with nothing lost. */
export class Activity {
  #counts = { waiting: 0, unrepeatable: 0 };
  #onChange: () => void;

  constructor(onChange: () => void) {
    this.#onChange = onChange;
  }

  /** For a person or a laptop, whose answer any replica can take. */
  get isWaiting(): boolean {
    return this.#counts.waiting > 0;
  }

  get canPause(): boolean {
    return this.isWaiting && this.#counts.unrepeatable === 0;
  }

  /** A cloud call or a subagent is `unrepeatable`: it ends with this process. */
  count(kind: "waiting" | "unrepeatable", change: 1 | -1): void {
    this.#counts[kind] += change;
    this.#onChange();
  }

  during<T>(kind: "waiting" | "unrepeatable", work: Promise<T>): Promise<T> {
    this.count(kind, 1);
    return work.finally(() => this.count(kind, -1));
  }
}
