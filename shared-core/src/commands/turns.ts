import { StemError } from "../base/errors.ts";
import type { Frontend } from "../protocol/frontend.ts";
import { makeVisible } from "../base/visible-text.ts";
import type { Conversation } from "../session/conversation.ts";
import type { EntryOf } from "../session/entries.ts";
import type { AgentCommandResult } from "./command.ts";

/** For the model, when the conversation goes back and the files do not. */
export const FILES_MAY_DIFFER =
  "Files may have changed since this point in the conversation. Read them again before editing.";

export function promptText(turn: Pick<EntryOf<"user">, "prompt">): string {
  return turn.prompt.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n");
}

export function returnToComposer(turn: EntryOf<"user">): Pick<AgentCommandResult, "draft" | "attachments"> {
  const attachments = turn.prompt.filter((block) => block.type !== "text");
  return { draft: promptText(turn), ...(attachments.length > 0 && { attachments }) };
}

/** The turn that an argument names by number or id, or else the one that the user picks. Undefined if they do not. */
export async function pickTurn(
  { conversation, frontend }: { conversation: Conversation; frontend: Frontend },
  named: string | undefined,
  message: string,
  signal: AbortSignal,
): Promise<EntryOf<"user"> | undefined> {
  const turns = conversation.all("user");
  if (turns.length === 0) throw new StemError("usage", "This session has no turns yet.");
  const options = turns.map((turn, index) => ({
    value: turn.turnId,
    label: `${index + 1}. ${makeVisible(promptText(turn).replace(/\s+/g, " ").slice(0, 70))}`,
  }));
  const choice = named ?? (await frontend.ask({ message, options: options.toReversed() }, signal))?.[0];
  if (choice === undefined) return undefined;
  const found = turns.find(({ turnId }, index) => turnId === choice || String(index + 1) === choice);
  if (!found)
    throw new StemError("usage", `There is no turn "${choice}". Give a number from 1 to ${turns.length}.`);
  return found;
}
