import type { Diff } from "@agentclientprotocol/sdk";
import type { Hunk } from "../../protocol/changes.ts";
import { countShared } from "../../base/count-shared.ts";
import { metaOf, type DiffMeta } from "../../protocol/meta.ts";
import { alignLines } from "./align-lines.ts";

export type Lines = Pick<Hunk, "oldStart" | "newStart" | "lines">;

export interface Comparison {
  hunks: Lines[];
  added: number;
  removed: number;
}

export interface DiffRow {
  sign: "+" | "-" | " ";
  number: number;
  text: string;
  /** The part that differs from the line that this one replaces. */
  mark?: [start: number, end: number];
}

const CONTEXT = 2;

const comparisons = new WeakMap<Diff, Comparison>();

export function compare(diff: Diff): Comparison {
  const known = comparisons.get(diff);
  if (known) return known;
  const lines = alignLines(diff.oldText ?? "", diff.newText);
  const hunks = toHunks(lines, metaOf<DiffMeta>(diff)?.startLine ?? 1);
  const comparison = { hunks, ...countLines(hunks) };
  comparisons.set(diff, comparison);
  return comparison;
}

export function countLines(hunks: Lines[]): { added: number; removed: number } {
  const count = (sign: string): number =>
    hunks.reduce((sum, { lines }) => sum + lines.filter((line) => line.startsWith(sign)).length, 0);
  return { added: count("+"), removed: count("-") };
}

/** The runs of changed lines, each with its context. */
function toHunks(lines: string[], firstLine: number): Lines[] {
  const hunks: Lines[] = [];
  const isNearChange = (at: number): boolean =>
    lines.slice(Math.max(0, at - CONTEXT), at + CONTEXT + 1).some((line) => !line.startsWith(" "));
  let [oldStart, newStart] = [firstLine, firstLine];
  let open: Lines | undefined;
  for (const [at, line] of lines.entries()) {
    if (!isNearChange(at)) open = undefined;
    else if (!open) hunks.push((open = { oldStart, newStart, lines: [] }));
    open?.lines.push(line.replace(/\r?\n$/, ""));
    if (!line.startsWith("+")) oldStart++;
    if (!line.startsWith("-")) newStart++;
  }
  return hunks;
}

/** The first `limit` lines of a hunk, numbered, with the changed words marked where lines pair up. */
export function toRows(
  { oldStart, newStart, lines }: Lines,
  limit: number,
  show: (text: string) => string,
): DiffRow[] {
  const rows = lines.slice(0, limit).map((line): DiffRow => {
    const sign = line[0] === "+" ? "+" : line[0] === "-" ? "-" : " ";
    const number = sign === "-" ? oldStart : newStart;
    if (sign !== "+") oldStart++;
    if (sign !== "-") newStart++;
    return { sign, number, text: show(line.slice(1)) };
  });
  const signs = rows.map((row) => row.sign).join("");
  for (const { index, 1: removed = "", 2: added = "" } of signs.matchAll(/(-+)(\+*)/g)) {
    if (removed.length !== added.length) continue;
    for (let at = index; at < index + removed.length; at++) markPair(rows[at], rows[at + removed.length]);
  }
  return rows;
}

function markPair(before?: DiffRow, after?: DiffRow): void {
  if (!before || !after) return;
  const words = ({ text }: DiffRow): string[] => text.match(/[\p{L}\p{N}_]+|./gu) ?? [];
  const { head: start, tail: end } = countShared(words(before), words(after));
  const head = words(before).slice(0, start).join("");
  const tail = end ? words(before).slice(-end).join("") : "";
  // Lines with nothing but indentation in common are a rewrite, where a mark says nothing.
  if ((head + tail).trim().length < 3) return;
  for (const row of [before, after]) row.mark = [head.length, row.text.length - tail.length];
}
