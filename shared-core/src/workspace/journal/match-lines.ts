// Finds the lines that two versions of a text have in common, however many others differ.
import { diffArrays } from "diff";
import { countShared } from "../../base/count-shared.ts";

/** The index of a line in the old version, and of the same line in the new one. */
export type Match = [old: number, next: number];

/** An exact diff's cost grows with the square of this. A count, unlike a time limit, gives the same hunks on every run. */
const MAX_EDIT_LENGTH = 2000;
/** The same for each stretch between two anchors, of which there can be many. */
const MAX_STRETCH_EDIT_LENGTH = 200;

/** The unchanged lines, in order. */
export function matchLines(old: string[], next: string[], maxEditLength = MAX_EDIT_LENGTH): Match[] {
  const { head, tail } = countShared(old, next);
  const middle = matchMiddle(
    old.slice(head, old.length - tail),
    next.slice(head, next.length - tail),
    maxEditLength,
  );
  return [
    ...run(0, 0, head),
    ...shift(middle, head, head),
    ...run(old.length - tail, next.length - tail, tail),
  ];
}

function matchMiddle(old: string[], next: string[], maxEditLength: number): Match[] {
  const [oldShared, nextShared] = [findShared(old, next), findShared(next, old)];
  if (oldShared.length === 0) return [];
  const unshared = old.length - oldShared.length + next.length - nextShared.length;
  const exact = unshared <= maxEditLength && matchExactly(old, next, maxEditLength);
  if (exact) return exact;
  // A line that only one side has cannot match. Without those, what a search and replace leaves is the same text.
  if (unshared > 0) {
    const [oldLines, nextLines] = [oldShared.map((at) => old[at]!), nextShared.map((at) => next[at]!)];
    return matchLines(oldLines, nextLines, maxEditLength).map(([a, b]) => [oldShared[a]!, nextShared[b]!]);
  }
  const anchors = maxEditLength === MAX_EDIT_LENGTH ? findAnchors(old, next) : [];
  if (anchors.length > 0) return matchBetween(old, next, anchors);
  return old.length === next.length ? run(0, 0, old.length).filter(([at]) => old[at] === next[at]) : [];
}

/** The indexes of the lines that `other` has too. */
function findShared(lines: string[], other: string[]): number[] {
  const known = new Set(other);
  return [...lines.keys()].filter((at) => known.has(lines[at]!));
}

function matchExactly(old: string[], next: string[], maxEditLength: number): Match[] | undefined {
  let [a, b] = [0, 0];
  return diffArrays(old, next, { maxEditLength })?.flatMap(({ added, removed, value: { length } }) => {
    const matches = added || removed ? [] : run(a, b, length);
    if (!added) a += length;
    if (!removed) b += length;
    return matches;
  });
}

/** As in a patience diff: the longest sequence of lines that occur once in each version, and in the same order. */
function findAnchors(old: string[], next: string[]): Match[] {
  const [inOld, inNext] = [indexUnique(old), indexUnique(next)];
  interface Chain {
    match: Match;
    previous?: Chain;
  }
  // `ends[n]` is the chain of n + 1 matches that ends earliest in `next`.
  const ends: Chain[] = [];
  for (const [line, a] of inOld) {
    const b = inNext.get(line) ?? -1;
    if (a < 0 || b < 0) continue;
    let [low, high] = [0, ends.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (ends[middle]!.match[1] < b) low = middle + 1;
      else high = middle;
    }
    ends[low] = { match: [a, b], previous: ends[low - 1] };
  }
  const anchors: Match[] = [];
  for (let chain = ends.at(-1); chain; chain = chain.previous) anchors.push(chain.match);
  return anchors.reverse();
}

/** Each line's index, or -1 if it occurs more than once. */
function indexUnique(lines: string[]): Map<string, number> {
  const indexes = new Map<string, number>();
  for (const [at, line] of lines.entries()) indexes.set(line, indexes.has(line) ? -1 : at);
  return indexes;
}

function matchBetween(old: string[], next: string[], anchors: Match[]): Match[] {
  return [...anchors, undefined].flatMap((anchor, at) => {
    const [a = 0, b = 0] = anchors[at - 1]?.map((index) => index + 1) ?? [];
    const stretch = matchLines(
      old.slice(a, anchor?.[0]),
      next.slice(b, anchor?.[1]),
      MAX_STRETCH_EDIT_LENGTH,
    );
    return [...shift(stretch, a, b), ...(anchor ? [anchor] : [])];
  });
}

function run(old: number, next: number, length: number): Match[] {
  return Array.from({ length }, (_, at) => [old + at, next + at]);
}

function shift(matches: Match[], old: number, next: number): Match[] {
  return matches.map(([a, b]) => [a + old, b + next]);
}
