import { createHash } from "node:crypto";

/** The most steps in a cycle that is noticed. */
const LONGEST_CYCLE = 8;

/** The latest `length` steps have come `rounds` times in a row. A plain repeat has the length 1. */
export interface Cycle {
  length: number;
  rounds: number;
}

/** Notices a model that goes round in circles. */
export class Repetition {
  #recent: string[] = [];
  /** At index n: how many steps in a row were the same as the one n + 1 steps before them. */
  #matches: number[] = [];

  /** Takes a step's calls with their results. Gives the most repeated cycle that this step completes. */
  add(step: unknown): Cycle | undefined {
    const digest = createHash("sha1").update(JSON.stringify(step)).digest("base64");
    this.#matches = this.#recent.map((earlier, n) => (earlier === digest ? (this.#matches[n] ?? 0) + 1 : 0));
    this.#recent = [digest, ...this.#recent].slice(0, LONGEST_CYCLE);
    const [best] = this.#matches
      .map((count, n) => ({ length: n + 1, rounds: 1 + count / (n + 1) }))
      .toSorted((a, b) => b.rounds - a.rounds);
    return best && best.rounds > 1 && Number.isInteger(best.rounds) ? best : undefined;
  }
}

export function describeCycle({ length, rounds }: Cycle): string {
  const times = rounds === 3 ? "three" : rounds;
  return length === 1
    ? `made the same call ${times} times with the same result`
    : `repeated the same ${length} steps ${times} times with the same results`;
}
