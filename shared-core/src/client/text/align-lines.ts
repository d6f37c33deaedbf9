import { diffArrays } from "diff";
import { findAnchors, type Match } from "../../base/find-anchors.ts";

/** An exact comparison costs the square of its edits, so each is given up past this many. */
const MOST_EDITS = { whole: 600, gap: 40 };

/** Every line of both texts in order, each behind a space, `-` or `+`. */
export function alignLines(oldText: string, newText: string): string[] {
  const split = (text: string): string[] => (text ? text.split(/(?<=\n)/) : []);
  const [before, after] = [split(oldText), split(newText)];
  const exact = alignExactly(before, after, MOST_EDITS.whole);
  if (exact) return exact;
  const anchors: Match[] = [...findAnchors(before, after), [before.length, after.length]];
  let [oldFrom, newFrom] = [0, 0];
  return anchors.flatMap(([oldAt, newAt]) => {
    const [removed, added] = [before.slice(oldFrom, oldAt), after.slice(newFrom, newAt)];
    [oldFrom, newFrom] = [oldAt + 1, newAt + 1];
    const gap = alignExactly(removed, added, MOST_EDITS.gap) ?? [...sign("-", removed), ...sign("+", added)];
    return [...gap, ...sign(" ", before.slice(oldAt, oldAt + 1))];
  });
}

function sign(mark: string, lines: string[]): string[] {
  return lines.map((line) => mark + line);
}

function alignExactly(before: string[], after: string[], maxEditLength: number): string[] | undefined {
  return diffArrays(before, after, { maxEditLength })?.flatMap(({ added, removed, value }) =>
    sign(added ? "+" : removed ? "-" : " ", value),
  );
}
