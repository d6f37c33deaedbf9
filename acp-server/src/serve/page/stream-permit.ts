// A browser opens six HTTP/1.1 connections to a host, for all its tabs. Six streams would leave none for requests.

/** How many hidden tabs stay live, so that their titles can say when they need an answer. */
const HIDDEN_SLOTS = ["stemcode-stream-1", "stemcode-stream-2"];

/** Resolves once one of the slots is held, and keeps it until `done`. */
function takeSlot(done: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    let taken = false;
    const hold = async (): Promise<void> => {
      if (taken || done.aborted) return;
      taken = true;
      resolve();
      await new Promise((release) => done.addEventListener("abort", release));
    };
    for (const name of HIDDEN_SLOTS) navigator.locks.request(name, { signal: done }, hold).catch(() => {});
  });
}

/** A tab that is on show may always stream, and a hidden one with a slot. The others catch up when they are shown. */
export function permitStream(done: AbortSignal): Promise<AbortSignal> {
  const withdrawn = new AbortController();
  // A tab that is shown or hidden has to get its permit again, which costs one reconnection.
  document.addEventListener("visibilitychange", () => withdrawn.abort(), { signal: done });
  done.addEventListener("abort", () => withdrawn.abort());
  return new Promise((resolve) => {
    const grant = (): void => resolve(withdrawn.signal);
    withdrawn.signal.addEventListener("abort", grant);
    if (document.hidden) void takeSlot(withdrawn.signal).then(grant);
    else grant();
  });
}
