// How each turn ended is in the log, so that a replay shows what the user saw, and no client has to guess.
import type { SessionUpdate } from "@agentclientprotocol/sdk";
import { stopUpdate } from "../agent/updates.ts";
import { messageOf, StemError } from "../base/errors.ts";
import { makeVisible } from "../base/visible-text.ts";
import type { TurnEnding } from "../protocol/agent/subscribers.ts";
import { metaOf, type PromptMeta } from "../protocol/meta.ts";
import type { Entry, EntryOf, SessionHeader } from "../session/entries.ts";
import type { Control } from "./control.ts";

/** An answer needs no entry: the reply without calls says that the turn is over. */
export async function logTurnEnd(control: Control, turnId: string, ending: TurnEnding): Promise<void> {
  const { conversation, logsTurnEnds } = control.session;
  if (!logsTurnEnds || conversation.last("user")?.turnId !== turnId) return;
  const show = (text: string) => makeVisible(control.redact(text));
  if ("error" in ending) {
    const { error } = ending;
    const code = error instanceof StemError ? error.code : "failed";
    await conversation.answerOpenCalls();
    await conversation.append({
      type: "ended",
      turnId,
      outcome: "error",
      failure: show(messageOf(error)),
      code,
    });
    return;
  }
  const { stopReason: outcome } = ending.response;
  const { failure, rejected } = metaOf<PromptMeta>(ending.response) ?? {};
  if (outcome !== "end_turn" || failure || rejected)
    await conversation.append({ type: "ended", turnId, outcome, failure: failure && show(failure) });
}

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
