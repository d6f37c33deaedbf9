import { StemError } from "../../base/errors.ts";

export interface HunkLine {
  sign: " " | "-" | "+";
  text: string;
}

export interface PatchHunk {
  lines: HunkLine[];
  /** Lines above the hunk that say where it is, outermost first: `@@ class A`. */
  anchors: string[];
  /** The index of its first line, as a unified diff claims it. */
  claimed?: number;
  atEnd?: boolean;
  /** Set when the patch says whether the file ends with a newline. */
  finalNewline?: boolean;
}

export type FilePatch =
  | { type: "add"; path: string; content: string; executable?: boolean }
  | { type: "delete"; path: string }
  | { type: "update"; path: string; moveTo?: string; hunks: PatchHunk[] };

export function patchError(index: number, problem: string): StemError {
  return new StemError("usage", `Line ${index + 1} of the patch: ${problem}`);
}

/** Reads the lines of one hunk, from `from` up to `to`. */
export function readHunkLines(
  lines: string[],
  from: number,
  to: number,
): Pick<PatchHunk, "lines" | "finalNewline"> {
  const read: HunkLine[] = [];
  let finalNewline: boolean | undefined;
  // Editors and models drop the space before an empty context line. At the end, such lines only separate.
  while (to > from && lines[to - 1] === "") to--;
  for (let index = from; index < to; index++) {
    const line = lines[index]!;
    const sign = line[0] ?? " ";
    if (sign === " " || sign === "-" || sign === "+") read.push({ sign, text: line.slice(1) });
    else if (line.startsWith("\\ ")) finalNewline = read.at(-1)?.sign === "-" && finalNewline !== false;
    else throw patchError(index, "start each line with a space (context), - (remove) or + (add).");
  }
  return { lines: read, finalNewline };
}

/** The content of a new file, whose hunk only adds lines. */
export function joinAdded(
  { lines, finalNewline }: Pick<PatchHunk, "lines" | "finalNewline">,
  index: number,
): string {
  if (lines.some((line) => line.sign !== "+" && line.text !== "")) {
    throw patchError(index, "start each line of a new file with +.");
  }
  const content = lines.map((line) => `${line.text}\n`).join("");
  return finalNewline === false ? content.slice(0, -1) : content;
}

/** The index of the first line from `from` on that passes the test, or else the number of lines. */
export function findLine(
  lines: string[],
  from: number,
  test: (line: string, index: number) => boolean,
): number {
  while (from < lines.length && !test(lines[from]!, from)) from++;
  return from;
}
