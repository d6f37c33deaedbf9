/** How long a session that nobody looks at may do nothing before it gives up its lock and processes. */
export const IDLE_MINUTES = 10;

/** Calls `release` once `isIdle` has held for `IDLE_MINUTES`. The function returned ends the watch. */
export function whenLongIdle(isIdle: () => boolean, release: () => void): () => void {
  let minutes = 0;
  const timer = setInterval(() => {
    minutes = isIdle() ? minutes + 1 : 0;
    if (minutes < IDLE_MINUTES) return;
    clearInterval(timer);
    release();
  }, 60_000);
  // In Node it must not keep the process alive.
  (timer as { unref?(): void }).unref?.();
  return () => clearInterval(timer);
}
