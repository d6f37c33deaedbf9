import { Markdown, type MarkdownTheme } from "@earendil-works/pi-tui/dist/components/markdown.js";
import { setCapabilities } from "@earendil-works/pi-tui/dist/terminal-image.js";
import { orUndefined } from "@stemcode/core/base/fallible";
import { Lexer, type Token } from "marked";
import { bold, clean, cyan, dim, italic, struck, underline, wrap } from "../text.ts";
import { createHighlighter } from "./highlight.ts";

/** An unfinished paragraph is printed in parts past either size, so that each frame's work stays bounded. */
const MOST_OPEN = { lines: 8, characters: 2000 };
/** The parser's time can grow with the square of a line's length. */
const LONGEST_PARSED_LINE = 6000;

// A hyperlink would hide where a model's link leads.
setCapabilities({ images: null, trueColor: false, hyperlinks: false });

const THEME: MarkdownTheme = {
  heading: bold,
  link: cyan,
  linkUrl: dim,
  code: cyan,
  codeBlock: (text) => text,
  codeBlockBorder: dim,
  quote: (text) => text,
  quoteBorder: dim,
  hr: dim,
  listBullet: (bullet) => dim(bullet.replace("-", "•")),
  bold,
  italic,
  strikethrough: struck,
  underline,
  highlightCode: (code, language = "") => createHighlighter(language)(code.split("\n")),
};

function renderProse(source: string, width: number): string[] {
  const text = source.replace(/^\n+/, "").trimEnd();
  const parses = text.split("\n").every((line) => line.length <= LONGEST_PARSED_LINE);
  // The parser recurses on nesting, which can exhaust the stack.
  const rows = parses ? orUndefined(() => new Markdown(text, 0, 0, THEME).render(width)) : undefined;
  // A link definition renders as nothing, and its address would be lost.
  return rows?.some((row) => row.trim()) ? rows.map((row) => row.trimEnd()) : text ? wrap(text, width) : [];
}

/** How much of an unfinished block can no longer change. */
function measureSettled(block: Token): number {
  const { raw } = block;
  if (block.type === "list") {
    const last = String(block.items.at(-1).raw).trimEnd();
    return Math.max(0, raw.lastIndexOf(last));
  }
  if (block.type === "table") return 0;
  const lines = raw.split("\n");
  if (lines.length > MOST_OPEN.lines) return lines.slice(0, -2).join("\n").length + 1;
  if (raw.length <= MOST_OPEN.characters) return 0;
  return raw.lastIndexOf("\n") + 1 || raw.lastIndexOf(". ") + 1 || raw.lastIndexOf(" ") + 1 || raw.length;
}

/** Markdown that is still being written. Each part is rendered once, as soon as nothing can change it. */
export class MarkdownStream {
  #open = "";
  #fence?: { closing: RegExp; highlight: (lines: string[]) => string[] };
  /** Whether a blank row is due before the next one. */
  #gap = false;
  /** The number of an ordered list's next item, when its first ones are out. */
  #nextNumber?: number;

  /** Takes more text, and returns the rows that are now final. Code is left for the terminal to wrap, so it can be copied. */
  add(text: string, width: number, { last }: { last: boolean }): string[] {
    this.#open += text;
    // The other half of a CRLF may be in the next chunk.
    const pending = !last && this.#open.endsWith("\r") ? "\r" : "";
    this.#open = clean(pending ? this.#open.slice(0, -1) : this.#open);
    const parts: string[][] = [];
    for (let before = -1; before !== this.#open.length;) {
      before = this.#open.length;
      parts.push(this.#fence ? this.#takeCode(last) : this.#takeProse(width, last));
    }
    this.#open += pending;
    return parts.flat();
  }

  /** The rows of what may still change. */
  peek(width: number): string[] {
    const open = clean(this.#open);
    if (this.#fence)
      return /^\s*[`~]*$/.test(open) ? [] : wrap(open.slice(-MOST_OPEN.characters), width, "  ");
    const rows = /^\s*(`{1,3}|~{3})\S*$/.test(open) ? [] : renderProse(this.#renumber(open), width);
    return this.#gap && rows.length > 0 ? ["", ...rows] : rows;
  }

  #emit(rows: string[], gapAfter: boolean): string[] {
    if (rows.length === 0) return [];
    const spaced = this.#gap ? ["", ...rows] : rows;
    this.#gap = gapAfter;
    return spaced;
  }

  #renumber(source: string): string {
    return this.#nextNumber ? source.replace(/^( *)\d+(?=[.)] )/, `$1${this.#nextNumber}`) : source;
  }

  #takeCode(last: boolean): string[] {
    const lines = this.#open.split("\n");
    const partial = last && lines.at(-1) ? [] : lines.splice(-1);
    const fence = this.#fence;
    const end = lines.findIndex((line) => fence?.closing.test(line));
    const code = fence?.highlight(end < 0 ? lines : lines.slice(0, end)) ?? [];
    this.#open = (end < 0 ? partial : lines.slice(end + 1).concat(partial)).join("\n");
    const rows = this.#emit(
      code.map((line) => `  ${line}`),
      false,
    );
    if (end >= 0) [this.#fence, this.#gap] = [undefined, true];
    return rows;
  }

  #takeProse(width: number, last: boolean): string[] {
    const source = this.#open;
    // Deep nesting can exhaust the stack here too.
    const lexed = orUndefined(() => new Lexer({ gfm: true }).blockTokens(source, []));
    const blocks = (lexed ?? [{ type: "text", raw: source }]).filter(({ type }) => type !== "space");
    const parts: string[][] = [];
    let at = 0;
    for (const [index, block] of blocks.entries()) {
      const start = Math.max(at, source.indexOf(block.raw.trimEnd(), at));
      const opening =
        block.type === "code" ? /^ {0,3}(`{3,}|~{3,}) *(\S*).*\n/.exec(source.slice(start)) : null;
      if (opening) {
        const [line, marks = "", language = ""] = opening;
        const closing = new RegExp(`^ {0,3}${marks}${marks[0]}* *$`);
        this.#fence = { closing, highlight: createHighlighter(language) };
        at = start + line.length;
        break;
      }
      const next = blocks[index + 1];
      // Until its line is whole, what looks like the next block may be the next item or row of this one.
      const finished = last || (next && (index + 2 < blocks.length || /\n|[^]{12}/.test(next.raw)));
      const end = finished
        ? next
          ? start + block.raw.trimEnd().length
          : source.length
        : start + measureSettled(block);
      if (end > start) {
        const text = this.#renumber(source.slice(at, end));
        parts.push(this.#emit(renderProse(text, width), Boolean(finished)));
        const goesOn = !finished && block.type === "list" && block.ordered;
        this.#nextNumber = goesOn
          ? (this.#nextNumber ?? Number(block.start)) + block.items.length - 1
          : undefined;
        at = end;
      }
      if (!finished) break;
    }
    this.#open = source.slice(at);
    return parts.flat();
  }
}

export function renderMarkdown(text: string, width: number): string[] {
  return new MarkdownStream().add(text, width, { last: true });
}
