import type { ToolCallContent } from "@agentclientprotocol/sdk";
import { makeVisible } from "../base/visible-text.ts";

/** A Markdown code block that the text cannot break out of. */
export function fence(text: string, language = ""): string {
  let longest = 2;
  for (const [run] of text.matchAll(/`{3,}/g)) longest = Math.max(longest, run.length);
  const marks = "`".repeat(longest + 1);
  return `${marks}${language}\n${text.replace(/\n$/, "")}\n${marks}`;
}

/** Markdown as the content of a tool call. */
export function markdownContent(text: string): ToolCallContent {
  return { type: "content", content: { type: "text", text } };
}

/** Someone else's words on one line, where they cannot become a link, an image or other markup. */
export function escapeMarkdown(text: string): string {
  return text.replace(/\s+/g, " ").replace(/[\\`*[<]|(?<![\p{L}\p{N}_])_/gu, "\\$&");
}

/** Someone else's words as a code span, which shows every character. A file's name, for one, may hold anything. */
export function codeSpan(words: string): string {
  const text = makeVisible(words).replaceAll("\n", "␊");
  const marks = "`".repeat(Math.max(0, ...(text.match(/`+/g) ?? []).map((run) => run.length)) + 1);
  return marks.length > 1 ? `${marks} ${text} ${marks}` : marks + text + marks;
}
