import { StemError } from "../base/errors.ts";
import { formatTokens } from "../protocol/tokens.ts";
import type { Command } from "./command.ts";

export const compactCommand: Command = {
  name: "compact",
  family: "Session",
  hint: "[turns kept] [what to dwell on]",
  description: "Summarise the conversation to free the model's window",
  side: "agent",
  async run(argument, control, signal) {
    const [, count = "0", focus = ""] = /^(?:([-+]?[\d.]+)(?:\s+|$))?([^]*)/.exec(argument) ?? [];
    if (!/^\d+$/.test(count))
      throw new StemError("usage", "Give a whole number of turns to keep as they are, such as /compact 2.");
    const { session } = control;
    const nothing = { message: "There is nothing to compact." };
    if (!session.conversation.last("user")) return nothing;

    const { compact, draftCompaction } = await import("../agent/compaction/compact.ts");
    const compactor = { ...session, model: await session.openModel(), agentId: "main", signal };
    const options = { turnsKept: Number(count), focus: control.redact(focus) };
    const draft = await draftCompaction(compactor, options);
    if (!draft) return nothing;
    const { tokensBefore, tokensAfter } = await compact(compactor, draft, options);
    const turns = draft.split.recent.filter(({ type }) => type === "user").length;
    const fewer = turns < options.turnsKept ? ` Only ${turns} of the ${count} turns fit as they are.` : "";
    return {
      message: `Compacted from about ${formatTokens(tokensBefore)} tokens to ${formatTokens(tokensAfter)}.${fewer}`,
    };
  },
};
