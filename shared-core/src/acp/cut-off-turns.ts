import type { SessionUpdate } from "@agentclientprotocol/sdk";
import { stopUpdate } from "../agent/updates.ts";
import type { Entry, EntryOf, SessionHeader } from "../session/entries.ts";

/** Follows a replay, and finds the turns whose process ended before they did. */
export class CutOffTurns {
  #turn?: EntryOf<"user">;
  #isOver = false;
  readonly #header: SessionHeader;

  constructor(header: SessionHeader) {
    this.#header = header;
  }

  /** What to show before this entry. */
  before(entry: Entry): SessionUpdate[] {
    if (entry.type === "ended") this.#isOver = true;
    if (entry.type === "assistant") this.#isOver = entry.finish === "stop" && entry.calls.length === 0;
    if (entry.type !== "user" && entry.type !== "command") return [];
    const updates = this.atEnd();
    this.#turn = entry.type === "user" ? entry : undefined;
    this.#isOver = false;
    return updates;
  }

  atEnd(isRunning: (turnId: string) => boolean = () => false): SessionUpdate[] {
    const turn = this.#turn;
    if (!turn?.logsEnd || this.#isOver || isRunning(turn.turnId)) return [];
    const wasCopied = turn.at < Date.parse(this.#header.createdAt);
    return [
      stopUpdate(
        wasCopied
          ? "This turn had not finished when the chat was copied."
          : "StemCode restarted, which ended this turn.",
      ),
    ];
  }
}
