// Diffs and merges on lines of raw bytes, so that no encoding or line ending is ever rewritten.
import type { Match } from "../../base/find-anchors.ts";
import { matchLines } from "./match-lines.ts";

/** Replaces the old lines from `start` up to `end`. */
export interface LineEdit {
  start: number;
  end: number;
  lines: string[];
}

/** Turns a file into lines, each with its ending, and back, without loss. */
export interface LineCodec {
  split(bytes: Buffer): string[];
  join(lines: string[]): Buffer;
  count(bytes: Buffer): number;
}

export function splitLines(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

/** The codec that suits all these versions of a file. Undefined when one is binary or their encodings clash. */
export function findCodec(...versions: Buffer[]): LineCodec | undefined {
  const [form = "bytes", ...others] = new Set(versions.filter((bytes) => bytes.length > 0).map(formOf));
  if (form === "binary" || others.length > 0) return undefined;
  const encoding = form === "bytes" ? "latin1" : "utf16le";
  const order = (bytes: Buffer) => (form === "utf16be" ? Buffer.from(bytes).swap16() : bytes);
  const split = (bytes: Buffer) => splitLines(order(bytes).toString(encoding));
  return {
    split,
    count(bytes) {
      if (form !== "bytes") return split(bytes).length;
      let lines = 0;
      for (let at = 0; at < bytes.length; lines++) at = bytes.indexOf(10, at) + 1 || bytes.length;
      return lines;
    },
    join: (lines) => order(Buffer.from(lines.join(""), encoding)),
  };
}

function formOf(bytes: Buffer): "bytes" | "utf16le" | "utf16be" | "binary" {
  const mark = bytes.length % 2 === 0 ? bytes.readUInt16BE(0) : 0;
  if (mark === 0xfffe) return "utf16le";
  if (mark === 0xfeff) return "utf16be";
  return bytes.subarray(0, 8000).includes(0) ? "binary" : "bytes";
}

/** The edits, in order, that turn `old` into `next`. */
export function diffLines(old: string[], next: string[]): LineEdit[] {
  const edits: LineEdit[] = [];
  let [start, from] = [0, 0];
  const ends: Match = [old.length, next.length];
  for (const [end, to] of [...matchLines(old, next), ends]) {
    if (end > start || to > from) edits.push({ start, end, lines: next.slice(from, to) });
    [start, from] = [end + 1, to + 1];
  }
  return edits;
}

export function applyEdits(old: string[], edits: LineEdit[]): string[] {
  const pieces = edits.flatMap((edit, at) => [old.slice(edits[at - 1]?.end ?? 0, edit.start), edit.lines]);
  return [...pieces, old.slice(edits.at(-1)?.end ?? 0)].flat();
}

/** Where an old line is after the edits. Undefined when they replaced it. */
export function followLine(edits: LineEdit[], line: number): number | undefined {
  let moved = line;
  for (const { start, end, lines } of edits) {
    if (start > line) break;
    if (end > line) return undefined;
    moved += lines.length - (end - start);
  }
  return moved;
}

/**
 * Applies both sides' changes to `base`. Where they overlap the result is undefined or, with `oursWins`, has ours.
 * Unlike diff3, changes to neighbouring lines merge, since a user often edits the line next to the agent's.
 */
export function mergeBytes(base: Buffer, ours: Buffer, theirs: Buffer, oursWins = false): Buffer | undefined {
  const codec = findCodec(base, ours, theirs);
  if (!codec) return undefined;
  const old = codec.split(base);
  const ourEdits = new Set(diffLines(old, codec.split(ours)));
  const all = [...ourEdits, ...diffLines(old, codec.split(theirs))];
  const edits: LineEdit[] = [];
  for (const edit of all.sort((a, b) => a.start - b.start || a.end - b.end)) {
    const last = edits.at(-1);
    const samePlace = last?.start === edit.start && last.end === edit.end;
    if (samePlace && last.lines.join("") === edit.lines.join("")) continue;
    if (!samePlace && (!last || last.end <= edit.start)) edits.push(edit);
    else if (!oursWins) return undefined;
    else if (ourEdits.has(edit)) edits[edits.length - 1] = edit;
  }
  const merged = applyEdits(old, edits);
  // One side dropped the last line ending and the other added lines, which would run together.
  const joinsLines = merged.some((line, at) => at < merged.length - 1 && !line.endsWith("\n"));
  return joinsLines ? undefined : codec.join(merged);
}
