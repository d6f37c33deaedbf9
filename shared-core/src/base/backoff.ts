import { untilAborted } from "./abort.ts";

const FIRST_MS = 100;
const LONGEST_MS = 5000;

/** Waits before another attempt. The jitter keeps a dead replica's clients from returning all at once. */
export async function backOff(attempt: number, signal: AbortSignal, atLeastMs = 0): Promise<void> {
  const ms = Math.max(atLeastMs, Math.min(LONGEST_MS, FIRST_MS * 2 ** attempt) * (0.5 + Math.random() / 2));
  let timer: ReturnType<typeof setTimeout> | undefined;
  await untilAborted(new Promise((resolve) => (timer = setTimeout(resolve, ms))), signal).finally(() =>
    clearTimeout(timer),
  );
}
