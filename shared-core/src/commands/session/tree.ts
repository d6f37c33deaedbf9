import { StemError } from "../../base/errors.ts";
import { makeVisible } from "../../base/visible-text.ts";
import { fence } from "../../protocol/markdown.ts";
import type { Entry, EntryOf } from "../../session/entries.ts";
import type { AgentRun } from "../define.ts";
import { FILES_MAY_DIFFER, promptText } from "../turns.ts";

interface Turn {
  /** In the order written, so that it stays the same as the tree grows. */
  number: number;
  entry: EntryOf<"user">;
  /** Where the conversation stood once the agent had answered. */
  endId: string;
  children: Turn[];
}

function growTree(entries: readonly Entry[]): { roots: Turn[]; turns: Turn[] } {
  const roots: Turn[] = [];
  const turns: Turn[] = [];
  const owners = new Map<string | null, Turn | undefined>();
  for (const entry of entries) {
    let owner = owners.get(entry.parentId);
    if (entry.type === "user") {
      const turn: Turn = { number: turns.length + 1, entry, endId: entry.id, children: [] };
      (owner?.children ?? roots).push(turn);
      turns.push(turn);
      owner = turn;
    } else if (owner && (entry.type === "assistant" || entry.type === "result")) {
      owner.endId = entry.id;
    }
    owners.set(entry.id, owner);
  }
  return { roots, turns };
}

/** Indents only where the conversation splits, so that a long straight one stays at the margin. */
function* draw(siblings: Turn[], indent = ""): Generator<{ turn: Turn; lead: string }> {
  let level = siblings;
  for (let only; level.length === 1 && (only = level[0]); level = only.children)
    yield { turn: only, lead: indent };
  for (const turn of level) {
    const last = turn === level.at(-1);
    yield { turn, lead: indent + (last ? "└ " : "├ ") };
    yield* draw(turn.children, indent + (last ? "  " : "│ "));
  }
}

export const moveInTree: AgentRun = async (argument, control, signal) => {
  const { conversation, frontend } = control.session;
  const { roots, turns } = growTree(conversation.entries);
  if (turns.length === 0) throw new StemError("usage", "This session has no turns yet.");
  const here = turns.find(({ entry }) => entry === conversation.last("user"));
  const options = [...draw(roots)].map(({ turn, lead }) => ({
    value: String(turn.number),
    label: `${lead}${turn.number}. ${makeVisible(promptText(turn.entry).replace(/\s+/g, " ").slice(0, 70))}${turn === here ? "  ← here" : ""}`,
  }));
  const question = { message: "Continue after which turn?", options, default: here && String(here.number) };
  const choice = argument || (await frontend.ask(question, signal))?.[0];
  if (choice === undefined) {
    const drawing = fence(options.map(({ label }) => label).join("\n"));
    return { message: `${drawing}\n\n\`/tree N\` continues after turn N. \`/rewind\` starts a branch.` };
  }
  const target = turns.find(({ number }) => String(number) === choice);
  if (!target)
    throw new StemError("usage", `There is no turn "${choice}". Give a number from 1 to ${turns.length}.`);
  if (target === here) return { message: "The conversation is already there." };

  const { choices } = conversation;
  await conversation.branchFrom(target.endId);
  await control.choose(choices);
  return {
    message: `The conversation continues after turn ${target.number}. Files are as they were.`,
    modelNote: FILES_MAY_DIFFER,
    replaced: true,
  };
};
