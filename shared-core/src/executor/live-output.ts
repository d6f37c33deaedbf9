import { makeVisible } from "../base/visible-text.ts";
import type { RunContext } from "../tools/tool.ts";
import type { Redactor } from "./secrets/redactor.ts";

const INTERVAL_MS = 100;

export const SHOWN_CHARACTERS = 16_000;

export type ShowOutput = RunContext["showOutput"];

/** Does some work, and passes on the output that it shows: throttled, redacted, and never after its end. */
export async function withLiveOutput<T>(
  redactor: Redactor,
  onOutput: (text: string) => void,
  work: (showOutput: ShowOutput) => Promise<T>,
): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  let running = true;
  try {
    return await work((readTail) => {
      if (!running) return;
      timer ??= setTimeout(() => {
        timer = undefined;
        // The command may have just written a secret file.
        redactor.lookAround();
        // The last word may be half of a secret, which the redactor would not know.
        const text = redactor.redact(readTail().replace(/(?<!\S)\S{8,}$/, ""));
        onOutput(makeVisible(text.slice(-SHOWN_CHARACTERS)));
      }, INTERVAL_MS);
    });
  } finally {
    running = false;
    clearTimeout(timer);
  }
}
