import { createReadStream } from "node:fs";
import { createInterface } from "node:readline";
import type { Entry } from "./entries.ts";

const EXCERPT = { before: 20, length: 120 };
/** An entry's type comes after its short ids and time. */
const MESSAGE = /^.{0,200}?"type":"(user|assistant|steer)"/;

function readMessage(line: string): string {
  try {
    const entry = JSON.parse(line) as Entry;
    if (entry.type === "assistant") return entry.text;
    return "prompt" in entry
      ? entry.prompt.map((block) => (block.type === "text" ? block.text : "")).join(" ")
      : "";
  } catch {
    // A damaged line costs only itself.
    return "";
  }
}

/**
 * Looks for each word of `search`, in any letter case, in a session's title and in what the user and the model said.
 * Undefined unless all are there. The excerpt is from the first message that has a word which the title lacks.
 */
export async function searchLog(
  path: string,
  title: string,
  search: string,
  signal?: AbortSignal,
): Promise<{ excerpt?: string } | undefined> {
  let missing = search
    .toLowerCase()
    .split(/\s+/)
    .filter((word) => !title.toLowerCase().includes(word));
  if (missing.length === 0) return {};
  let excerpt: string | undefined;
  const input = createReadStream(path, { signal });
  try {
    for await (const line of createInterface({ input })) {
      if (!MESSAGE.test(line)) continue;
      const text = readMessage(line);
      const lower = text.toLowerCase();
      const word = missing.find((candidate) => lower.includes(candidate));
      if (word === undefined) continue;
      const start = Math.max(0, lower.indexOf(word) - EXCERPT.before);
      excerpt ??= (start > 0 ? "…" : "") + text.slice(start, start + EXCERPT.length).replace(/\s+/g, " ");
      missing = missing.filter((other) => !lower.includes(other));
      if (missing.length === 0) return { excerpt };
    }
    return undefined;
  } finally {
    input.destroy();
  }
}
