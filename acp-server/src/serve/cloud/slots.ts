// Each jail may take the whole memory limit, so a replica runs only so many.
import { createHash } from "node:crypto";
import { createQueue } from "@stemcode/core/base/queue";
import { StemError } from "@stemcode/core/base/errors";
import type { JailedExecutor } from "./cloud-process.ts";

const READERS = 4;

export interface Slots {
  /** Starts a session's jail, if need be in place of the one that has been idle longest. */
  run(key: string, start: () => Promise<JailedExecutor>): Promise<JailedExecutor>;
  /** Reading the changes is queued and never refused, since users have no other way to get their work. */
  read<T>(key: string, read: () => Promise<T>): Promise<T>;
  close(key: string): Promise<void>;
}

export function createSlots(most: number): Slots {
  const taken = new Set<{ key: string; executor?: JailedExecutor }>();
  const lanes = Array.from({ length: READERS }, createQueue);

  function freeOne(): JailedExecutor {
    const since = ({ executor }: { executor?: JailedExecutor }) => executor?.idleSince() ?? Infinity;
    const [longest] = [...taken].filter((slot) => since(slot) < Infinity).sort((a, b) => since(a) - since(b));
    if (!longest?.executor)
      throw new StemError(
        "refused",
        `Every cloud sandbox of this server is busy (--cloud-sessions ${most}). Try again later, or continue on your own machine.`,
      );
    taken.delete(longest);
    return longest.executor;
  }

  return {
    async run(key, start) {
      const displaced = taken.size >= most ? freeOne() : undefined;
      const slot: { key: string; executor?: JailedExecutor } = { key };
      taken.add(slot);
      try {
        await displaced?.close("The cloud sandbox was ended to make room for another session's.");
        slot.executor = await start();
      } catch (error) {
        taken.delete(slot);
        throw error;
      }
      void slot.executor.ended.then(() => taken.delete(slot));
      return slot.executor;
    },
    // One session's reads never overlap, since each adds to its record of what was exchanged.
    read: (key, read) => lanes[createHash("sha256").update(key).digest().readUInt8() % READERS]!(read),
    async close(key) {
      for (const slot of taken) if (slot.key === key) await slot.executor?.close();
    },
  };
}
