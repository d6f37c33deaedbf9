import { untilAborted } from "./abort.ts";

/** The work's result, or undefined if it takes longer than `ms`. The work's own signal aborts then. */
export async function within<T>(
  ms: number,
  signal: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T | undefined> {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), Math.max(0, ms));
  const either = AbortSignal.any([signal, late.signal]);
  try {
    return await untilAborted(work(either), either);
  } catch (error) {
    if (late.signal.aborted && !signal.aborted) return undefined;
    throw error;
  } finally {
    clearTimeout(timer);
  }
}
