// Styled text, measured in the cells of a terminal.
import { truncateToWidth, visibleWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui/dist/utils.js";
import { styleText } from "node:util";
import { makeVisible } from "@stemcode/core/base/visible-text";

export type Style = (text: string) => string;

const STYLED = process.env.TERM !== "dumb";
const COLOURED = STYLED && !process.env.NO_COLOR;

function define(format: Parameters<typeof styleText>[0], enabled: boolean): Style {
  return (text) => (enabled && text ? styleText(format, text, { validateStream: false }) : text);
}

// Only the terminal's own sixteen colours, so that light and dark themes both work.
export const bold = define("bold", STYLED);
export const dim = define("dim", STYLED);
export const italic = define("italic", STYLED);
export const underline = define("underline", STYLED);
export const inverse = define("inverse", STYLED);
export const struck = define("strikethrough", STYLED);
export const red = define("red", COLOURED);
export const green = define("green", COLOURED);
export const yellow = define("yellow", COLOURED);
export const blue = define("blue", COLOURED);
export const magenta = define("magenta", COLOURED);
export const cyan = define("cyan", COLOURED);

export const widthOf = visibleWidth;

/** Text from a model, a tool or a file, which then cannot drive the terminal. */
export function clean(text: string): string {
  return makeVisible(text).replaceAll("\t", "    ");
}

/** Shows Markdown's code spans in colour. Without colour, their backticks stay. */
export function styleCode(text: string): string {
  return COLOURED
    ? text.replace(/(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)/g, (_, _ticks, code: string) =>
        cyan(code.replace(/^ (.+) $/, "$1")),
      )
    : text;
}

export function oneLine(text: string): string {
  return clean(text.slice(0, 2000).trimEnd()).replace(/\s*\n\s*/g, " ");
}

export function clip(line: string, width: number): string {
  return widthOf(line) <= width ? line : truncateToWidth(line, width, "…");
}

export function pad(line: string, width: number): string {
  const clipped = clip(line, width);
  return clipped + " ".repeat(Math.max(0, width - widthOf(clipped)));
}

/** Wraps text, with `lead` before its first row and `rest` before the others. */
export function wrap(text: string, width: number, lead = "", rest = " ".repeat(widthOf(lead))): string[] {
  const rows = wrapTextWithAnsi(text, Math.max(4, width - widthOf(lead)));
  return rows.map((row, index) => (index === 0 ? lead : rest) + row);
}

/** Key hints, on as few rows as fit, with none of them split. */
export function listHints(hints: string[], width: number): string[] {
  const rows: string[] = [];
  for (const hint of hints) {
    const longer = `${rows.at(-1)} · ${hint}`;
    if (rows.length > 0 && widthOf(longer) <= width) rows[rows.length - 1] = longer;
    else rows.push(`  ${hint}`);
  }
  return rows.map(dim);
}

/** A line across the screen, with an optional title. */
export function rule(width: number, title = ""): string {
  const label = title && ` ${clip(title, width - 6)} `;
  return `${dim("──")}${label}${dim("─".repeat(Math.max(0, width - 2 - widthOf(label))))}`;
}
