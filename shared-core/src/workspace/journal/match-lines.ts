// Finds the lines that two versions of a text have in common, however many others differ.
import { diffArrays } from "diff";
import { countShared } from "../../base/count-shared.ts";
import { findAnchors, type Match } from "../../base/find-anchors.ts";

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
