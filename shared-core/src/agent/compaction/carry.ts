// What a compaction carries over word for word, so that it never depends on a summariser.
import type { ContentBlock } from "@agentclientprotocol/sdk";
import { isAbsolute, relative } from "node:path";
import type { TurnChanges } from "../../protocol/changes.ts";
import { readPrompt } from "../../system/assets.ts";
import type { Part } from "../../protocol/executor.ts";
import { boundTokens, estimateTokens } from "../../protocol/tokens.ts";
import type { Entry, EntryOf } from "../../session/entries.ts";
import { textOf } from "../../session/messages.ts";

const PLAN_MARKS = { pending: "[ ]", in_progress: "[ ] (in progress)", completed: "[x]" };
const SHORTEST_QUOTE = 40;

/** What the user typed. Attachments are only named, since files can be read again. */
export function wordsOf({ prompt, content = [] }: { prompt: ContentBlock[]; content?: Part[] }): string {
  const words = prompt.map((block) => {
    if (block.type === "text") return block.text;
    const name =
      block.type === "resource"
        ? block.resource.uri
        : block.type === "resource_link"
          ? block.uri
          : block.type;
    return `[attached: ${name.slice(0, 200)}]`;
  });
  return words.join("\n") || textOf(content);
}

/** The user's messages and their answers to questions, oldest first. */
function listWords(entries: readonly Entry[]): string[] {
  const questions = new Set<string>();
  return entries.flatMap((entry) => {
    if (entry.type === "user") return wordsOf(entry);
    if (entry.type === "note" && entry.steer) return wordsOf(entry.steer);
    if (entry.type === "assistant")
      for (const { id, name } of entry.calls) if (name === "ask_question") questions.add(id);
    if (entry.type !== "result" || !questions.has(entry.callId)) return [];
    const answer = textOf(entry.content);
    return answer.startsWith("The user answered") ? `Asked: ${entry.view?.title}\n${answer}` : [];
  });
}

/**
 * Quotes the user within `room` tokens. If not all fits, the longest messages are shortened first: a rule is
 * usually short, and a pasted log long. The last message has `lastRoom` to itself.
 */
export function quoteUser(
  entries: readonly Entry[],
  room: number,
  lastRoom: number,
): { text: string; shortened: number } {
  const all = listWords(entries);
  const last = lastRoom > 0 ? all.splice(-1) : [];
  const sized = all.map((words) => ({ words, tokens: estimateTokens(words) }));
  const costAt = (cap: number) => sized.reduce((sum, { tokens }) => sum + Math.min(tokens, cap) + 8, 0);
  // The first message usually sets the task, so the oldest after it go first.
  while (sized.length > 1 && costAt(SHORTEST_QUOTE) > room) sized.splice(1, 1);
  let cap = Math.floor(room);
  while (cap > SHORTEST_QUOTE && costAt(cap) > room) cap = Math.floor(cap * 0.9);
  const quotes = [
    ...sized.map(({ words }) => [words, boundTokens(words, cap, "")]),
    ...last.map((words) => [words, boundTokens(words, lastRoom, "")]),
  ];
  return {
    text: quotes.map(([, quote]) => `<user_message>\n${quote}\n</user_message>`).join("\n"),
    shortened: all.length - sized.length + quotes.filter(([words, quote]) => words !== quote).length,
  };
}

/** The plan that the user last approved with "Build it", unless it is among the `recent` entries, which stay. */
export function quoteApprovedPlan(
  path: readonly Entry[],
  recent: readonly Entry[],
  room: number,
): string | undefined {
  const approval = readPrompt("plan-approved");
  const at = path.findLastIndex((entry) => entry.type === "note" && entry.text === approval);
  const plan = path.slice(0, Math.max(at, 0)).findLast((entry) => entry.type === "assistant");
  if (!plan || recent.some(({ id }) => id === plan.id)) return undefined;
  return `The plan that the user approved:\n${boundTokens(plan.text, room, "")}`;
}

export function describePlan(path: readonly Entry[], room: number): string | undefined {
  const plan = path.findLast(
    (entry): entry is EntryOf<"result"> => entry.type === "result" && !!entry.plan,
  )?.plan;
  const steps = plan?.map(({ status, content }) => `- ${PLAN_MARKS[status]} ${content}`).join("\n");
  return steps ? `Plan:\n${boundTokens(steps, room, "")}` : undefined;
}

export function describeChanges(turns: TurnChanges[], root: string, room: number): string | undefined {
  const files = new Map<string, string>();
  for (const { path, status, state } of turns.flatMap(({ undone, files }) => (undone ? [] : files))) {
    const inside = relative(root, path);
    const name = inside.startsWith("..") || isAbsolute(inside) ? path : inside.replaceAll("\\", "/");
    if (state !== "reverted")
      files.set(name, files.get(name) === "added" && status === "modified" ? "added" : status);
  }
  const rows = [...files].map(([name, status]) => `- \`${name}\` (${status})`).join("\n");
  return rows ? `Changed files:\n${boundTokens(rows, room, "")}` : undefined;
}
