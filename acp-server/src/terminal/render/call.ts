import type { ToolCallContent } from "@agentclientprotocol/sdk";
import { isAbsolute, relative } from "node:path";
import { countOf } from "@stemcode/core/client/text/format";
import { type Call, isActive, textOf } from "@stemcode/core/protocol/transcript-items";
import { bold, clean, clip, dim, green, oneLine, red, widthOf, wrap, yellow } from "../text.ts";
import { countChanges, renderDiff } from "./diff.ts";
import { renderMarkdown } from "./markdown.ts";

export interface Layout {
  width: number;
  root: string;
  /** `/tooloutput full`. */
  full: boolean;
}

const COMPACT = { outputLines: 5, failureLines: 12, diffLines: 40, children: 4 };
const BAR = "  │ ";
const ENDINGS = {
  done: "",
  failed: "failed",
  denied: "not allowed",
  not_started: "not run",
  interrupted: "interrupted",
  unknown: "outcome unknown",
};

/** The text inside content that is one plain code block, which is how output comes. */
function unfence(markdown: string): string | undefined {
  const marks = /^`{3,}(?=\n)/.exec(markdown)?.[0];
  return marks && markdown.endsWith(`\n${marks}`)
    ? markdown.slice(marks.length + 1, -marks.length - 1)
    : undefined;
}

function nameFile(path: string, root: string): string {
  const inside = relative(root, path);
  return oneLine(inside.startsWith("..") || isAbsolute(inside) ? path : inside);
}

function abridge(lines: string[], { kind, status }: Call, width: number): string[] {
  // A test runner ends with its totals, and the failure is above them.
  const most = status === "failed" ? COMPACT.failureLines : COMPACT.outputLines;
  const hidden = lines.length - most;
  const note = `… ${countOf(hidden, "more line")} · Ctrl+O shows all`;
  const kept =
    hidden <= 1
      ? lines
      : kind !== "execute"
        ? [...lines.slice(0, most), note]
        : [note, ...lines.slice(hidden)];
  return kept.map((line) => dim(BAR + clip(line, width - BAR.length)));
}

function renderOutput(markdown: string, call: Call, { width, full }: Layout): string[] {
  // The tick already says that it succeeded.
  const output = unfence(markdown)
    ?.replace(/\[exit code 0\]$/, "")
    .trimEnd();
  if (output === "") return [];
  const lines =
    output === undefined ? renderMarkdown(markdown, width - BAR.length) : clean(output).split("\n");
  if (full) return lines.flatMap((line) => wrap(line, width, dim(BAR), dim(BAR)));
  const shortened = output === undefined ? lines : lines.map((line) => line.slice(0, width * 4));
  // A short failure is the explanation, and must not lose its end.
  if (call.status === "failed" && lines.length <= 2)
    return shortened.flatMap((line) => wrap(dim(line), width, dim(BAR), dim(BAR)));
  return abridge(shortened, call, width);
}

function renderNamedDiff(diff: ToolCallContent & { type: "diff" }, title: string, layout: Layout): string[] {
  const name = nameFile(diff.path, layout.root);
  const rows = renderDiff(diff, layout.width, layout.full ? Infinity : COMPACT.diffLines);
  return title.endsWith(` ${name}`) ? rows : wrap(bold(name), layout.width, "  ").concat(rows);
}

/** All that an approval is about, with nothing left out. */
export function renderProposal(call: Pick<Call, "title" | "content">, layout: Layout): string[] {
  const { width } = layout;
  return call.content.flatMap((content, index) => {
    const rows =
      content.type === "diff"
        ? renderNamedDiff(content, call.content.length > 1 ? "" : call.title, { ...layout, full: true })
        : content.type === "content"
          ? renderMarkdown(textOf(content.content), width - 2).flatMap((row) =>
              wrap(row, width, "  ", "    "),
            )
          : [];
    return index > 0 ? ["", ...rows] : rows;
  });
}

function nameCall({ name, title }: Call): string {
  return name === "shell_command" && !title.startsWith(name) ? `$ ${oneLine(title)}` : oneLine(title);
}

function renderChildren({ children }: Call, layout: Layout, mark: string): string[] {
  const shown = layout.full ? children : children.slice(-COMPACT.children);
  const hidden = children.length - shown.length;
  const inner = { ...layout, width: layout.width - 2 };
  const rows = shown.flatMap((child) => renderCall(child, inner, mark).slice(0, layout.full ? Infinity : 1));
  return (hidden > 0 ? [dim(`… ${countOf(hidden, "earlier step")}`)] : [])
    .concat(rows)
    .map((row) => `  ${row}`);
}

/** A tool call's row and what it gave. `mark` stands before one that is still running. */
export function renderCall(call: Call, layout: Layout, mark: string, { diffsShown = false } = {}): string[] {
  const { width, full } = layout;
  const children = renderChildren(call, layout, mark);
  const texts = call.content.flatMap((content) =>
    content.type === "content" ? textOf(content.content) : [],
  );
  if (isActive(call)) {
    const output = call.status === "in_progress" && texts.length === 1 ? unfence(texts[0] ?? "") : undefined;
    const tail = output?.trimEnd().slice(-width * 40);
    const lines = tail
      ? clean(tail)
          .split("\n")
          .slice(full ? -20 : -COMPACT.outputLines)
      : [];
    return [`${mark} ${nameCall(call)}`, ...children, ...lines.map((line) => dim(BAR + line))];
  }

  const done = call.status === "completed";
  const diffs = call.content.filter((content) => content.type === "diff");
  const outcome = call.outcome ?? (done ? "done" : "failed");
  const note = done ? countChanges(diffs) : dim(`(${ENDINGS[outcome]})`);
  const sign = done ? green("✓") : outcome === "failed" ? red("✗") : yellow("✗");
  const title = full ? nameCall(call) : clip(nameCall(call), 2 * width - widthOf(note) - 8);
  const head = wrap(`${title} ${note}`.trimEnd(), width, `${sign} `);
  const quiet = !full && (done ? call.kind === "read" || call.kind === "search" : outcome === "not_started");
  // A call that was cut off still holds its proposal, and the ending already says why it was rejected.
  const results = texts.filter((text) => !/^`+sh\n|^`+\nThe user (rejected this\.|interrupted)/.test(text));
  return head.concat(
    children,
    done && !diffsShown ? diffs.flatMap((diff) => renderNamedDiff(diff, call.title, layout)) : [],
    quiet ? [] : results.flatMap((text) => renderOutput(text, call, layout)),
  );
}
