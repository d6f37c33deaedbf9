// A conversation as something to read: one self-contained page, or Markdown.
import type { ToolCallContent } from "@agentclientprotocol/sdk";
import { structuredPatch } from "diff";
import { Marked } from "marked";
import { relative } from "node:path";
import { replayUpdates } from "../../agent/updates.ts";
import { fence } from "../../protocol/markdown.ts";
import { type Call, type Item, textOf } from "../../protocol/transcript-items.ts";
import { Transcript } from "../../protocol/transcript.ts";
import { makeVisible } from "../../base/visible-text.ts";
import type { Conversation } from "../../session/conversation.ts";

interface Section {
  role: "user" | "agent" | "detail";
  /** Details are folded away under this. */
  summary?: string;
  text: string;
}

const STYLE = `:root{color-scheme:light dark}
body{font:16px/1.55 system-ui,sans-serif;max-width:52rem;margin:2rem auto;padding:0 1rem;overflow-wrap:anywhere}
.user{white-space:pre-wrap;background:#8882;border-left:3px solid #38a;padding:.6rem .9rem;margin:2rem 0 1rem}
summary{cursor:pointer;font:.85rem/1.8 ui-monospace,monospace;opacity:.8}
pre{background:#8881;padding:.7rem;overflow-x:auto}code{font:.85rem/1.45 ui-monospace,monospace}
ins,del{text-decoration:none}ins{background:#2a53}del{background:#d443}
table{border-collapse:collapse}td,th{border:1px solid #8885;padding:.2rem .6rem}`;

function escapeHtml(text: string): string {
  return text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
}

function describeContent(content: ToolCallContent, root: string): string {
  if (content.type === "content") return textOf(content.content);
  if (content.type !== "diff") return "";
  const patch = structuredPatch("", "", content.oldText ?? "", content.newText, "", "", { timeout: 2000 });
  const lines = patch?.hunks.flatMap((hunk) => ["@@", ...hunk.lines]) ?? ["Too many changes to compare."];
  return fence([relative(root, content.path), ...lines].join("\n"), "diff");
}

function describeCall(call: Call, root: string): Section[] {
  const ending = call.status === "completed" ? "" : ` (${call.outcome ?? call.status})`;
  const text = call.content.map((content) => describeContent(content, root)).join("\n\n");
  return [
    { role: "detail", summary: call.title + ending, text },
    ...call.children.flatMap((child) => describeCall(child, root)),
  ];
}

function describeItem(item: Item, root: string): Section[] {
  switch (item.type) {
    case "user":
    case "steer":
      return [{ role: "user", text: item.content.map(textOf).join("\n") }];
    case "message":
      return [{ role: "agent", text: item.text }];
    case "thought":
      return [{ role: "detail", summary: "Thinking", text: item.text }];
    case "call":
      return describeCall(item.call, root);
    case "plan": {
      const steps = item.entries.map(
        ({ status, content }) => `- ${status === "completed" ? "☑" : "☐"} ${content}`,
      );
      return [{ role: "agent", text: steps.join("\n") }];
    }
    case "compaction":
      return [{ role: "detail", summary: "Summary of the conversation so far", text: item.summary }];
    default:
      return [];
  }
}

function outline(conversation: Conversation): { title: string; sections: Section[] } {
  const transcript = new Transcript();
  for (const entry of conversation.path) for (const update of replayUpdates(entry)) transcript.apply(update);
  transcript.endTurn();
  const sections = transcript.items.flatMap((item) => describeItem(item, conversation.header.cwd));
  return {
    title: conversation.title ?? "StemCode session",
    sections: sections.map((section) => ({ ...section, text: makeVisible(section.text) })),
  };
}

export function toMarkdown(conversation: Conversation): string {
  const { title, sections } = outline(conversation);
  const parts = sections.map(({ role, summary = "", text }) => {
    if (role === "detail")
      return `<details><summary>${escapeHtml(summary)}</summary>\n\n${text}\n\n</details>`;
    return role === "user" ? `---\n\n${fence(text)}` : text;
  });
  return `${[`# ${escapeHtml(title)}`, ...parts].join("\n\n")}\n`;
}

/** What the model wrote stays text: the page runs nothing and loads nothing. */
export function toHtml(conversation: Conversation): string {
  const markLine = (line: string) => {
    const tag = line.startsWith("+") ? "ins" : line.startsWith("-") ? "del" : undefined;
    return tag ? `<${tag}>${line}</${tag}>` : line;
  };
  const marked = new Marked({
    renderer: {
      html: ({ text }) => escapeHtml(text),
      // After an inline <script> or <pre>, the parser hands text over as already escaped.
      text: (token) => ("escaped" in token && token.escaped ? escapeHtml(token.text) : false),
      image: ({ text, href }) => escapeHtml(`[image: ${text || href}]`),
      link: ({ href, text }) => (/^https?:\/\//i.test(href) ? false : escapeHtml(text)),
      code: ({ text, lang }) =>
        lang === "diff" && `<pre><code>${escapeHtml(text).split("\n").map(markLine).join("\n")}</code></pre>`,
    },
  });
  const { title, sections } = outline(conversation);
  const body = sections.map(({ role, summary = "", text }) => {
    if (role === "user") return `<div class="user">${escapeHtml(text)}</div>`;
    const html = marked.parse(text, { async: false });
    return role === "agent" ? html : `<details><summary>${escapeHtml(summary)}</summary>${html}</details>`;
  });
  return `<!doctype html>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${escapeHtml(title)}</title>
<style>${STYLE}</style>
<h1>${escapeHtml(title)}</h1>
${body.join("\n")}
`;
}
