/** A text with some characters left out, and the way back to offsets in the original. */
export interface TextView {
  text: string;
  /** Offsets must come in rising order. One that falls where something was left out maps to before it. */
  toSource(offset: number): number;
}

export const CARRIAGE_RETURNS = /(?<!\r)\r+(?=\n)/g;
export const TRAILING_SPACE = /(?<![ \t])[ \t]+(?=\n|$)/g;

export function createView(source: string, omitted: RegExp): TextView {
  const gaps = source.matchAll(omitted);
  let gap = gaps.next().value;
  let shift = 0;
  return {
    text: source.replace(omitted, ""),
    toSource(offset) {
      for (; gap && gap.index < offset + shift; gap = gaps.next().value) shift += gap[0].length;
      return offset + shift;
    },
  };
}

/** Makes every CRLF a line feed. A lone carriage return is content. */
export function toLineFeeds(text: string): string {
  return text.includes("\r") ? text.replace(CARRIAGE_RETURNS, "") : text;
}

/** The lines of a text with line feeds. A final newline ends the last line and starts no other. */
export function splitLines(text: string): string[] {
  const lines = text.split("\n");
  if (lines.at(-1) === "") lines.pop();
  return lines;
}

/** The number, from 1, of the line that holds an offset. */
export function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf("\n"); at !== -1 && at < offset; at = text.indexOf("\n", at + 1)) line++;
  return line;
}
