/** Ends a wait at a cancel, for work that may never answer one. */
export function untilAborted<T>(request: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort, { once: true });
    void request.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** Calls `listener` if `signal` has aborted, or aborts before `work` ends. The work still gives the result. */
export function onAbortDuring<T>(work: Promise<T>, signal: AbortSignal, listener: () => void): Promise<T> {
  if (signal.aborted) listener();
  signal.addEventListener("abort", listener);
  return work.finally(() => signal.removeEventListener("abort", listener));
}
