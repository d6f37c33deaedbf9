// One session's wait for the files of its worktree.
import { untilAborted } from "../base/abort.ts";
import { messageOf, StemError } from "../base/errors.ts";
import { readRecord, type Worktree } from "./record.ts";
import type { FillEvents } from "./fill.ts";

export interface BackgroundCopy {
  /** Starts the copy, unless it is made or under way. */
  start(): void;
  /** Resolves once the worktree is whole. */
  whole(signal: AbortSignal): Promise<void>;
  /** The same for reading what `subject` names, which needs the dependencies only if it may name one. */
  readable(subject: string, signal: AbortSignal): Promise<void>;
  /** Gives up a copy that is under way. The next wait starts again. */
  stop(): Promise<void>;
}

interface Run {
  stop: AbortController;
  /** The names that may still be on their way. */
  files: Promise<string[]>;
  whole: Promise<void>;
}

export function createBackgroundCopy(
  worktree: Worktree,
  events: Pick<FillEvents, "leftOut"> & { filesCopied(): Promise<unknown> },
): BackgroundCopy {
  let run: Run | undefined;
  let hasFailed = false;

  function begin(): Run {
    const stop = new AbortController();
    let report: (pending: string[]) => void;
    const reported = new Promise<string[]>((resolve) => (report = resolve));
    const filesCopied = (pending: string[]) => events.filesCopied().then(() => report(pending));
    async function fill(): Promise<void> {
      if (readRecord(worktree).copied) return;
      const { fillCopy } = await import("./fill.ts");
      await fillCopy(worktree, { ...events, filesCopied }, { afterFailure: hasFailed, signal: stop.signal });
    }
    const whole = fill().catch((error: unknown) => {
      run = undefined;
      hasFailed = true;
      const cure = "Your checkout is as it was. Mend that and send the message again.";
      throw new StemError("storage", `The worktree could not be made: ${messageOf(error)}. ${cure}`);
    });
    const files = Promise.race([reported, whole.then(() => [])]);
    // Whoever waits next is told, or tries again.
    Promise.allSettled([files, whole]).catch(() => {});
    return { stop, files, whole };
  }

  const start = () => (run ??= begin());
  return {
    start,
    whole: (signal) => untilAborted(start().whole, signal),
    async readable(subject, signal) {
      const { files, whole } = start();
      const pending = await untilAborted(files, signal);
      if (pending.some((name) => subject.includes(name.split("/").at(-1)!)))
        await untilAborted(whole, signal);
    },
    async stop() {
      run?.stop.abort();
      await run?.whole.catch(() => {});
      run = undefined;
    },
  };
}
