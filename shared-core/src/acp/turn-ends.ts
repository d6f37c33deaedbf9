// How each turn ended is in the log, so that a replay shows what the user saw, and no client has to guess.
import { messageOf, StemError } from "../base/errors.ts";
import { makeVisible } from "../base/visible-text.ts";
import type { TurnEnding } from "../protocol/agent/subscribers.ts";
import { metaOf, type PromptMeta } from "../protocol/meta.ts";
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
