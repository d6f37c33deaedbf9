// Finds where a review's findings are in a file that has changed since. It keeps no state, so undo, a checkout
// and edits made while the editor was closed all come out right.
import { fastHash } from "@stemcode/core/base/fast-hash";
import type { ReviewedFile, StoredFinding } from "@stemcode/core/executor";
import { diffArrays } from "diff";

/** Past this many changed lines, a finding is kept only if its line is still unique. */
const MOST_EDITS = 1_000;

export interface PlacedFinding {
  finding: StoredFinding;
  /** From 0. */
  line: number;
  /** The line is just as it was reviewed, so the suggestion still fits. */
  intact: boolean;
}

/** For each old line, where it is now, or where the line that was typed over it is. */
function align(
  before: number[],
  after: number[],
): { kept: Map<number, number>; edited: Map<number, number> } {
  const [kept, edited] = [new Map<number, number>(), new Map<number, number>()];
  const changes = diffArrays(before, after, { maxEditLength: MOST_EDITS }) ?? [];
  let [from, to] = [0, 0];
  for (const [index, { added, removed, count }] of changes.entries()) {
    const next = changes[index + 1];
    // Lines replaced by as many or more count as edited. If fewer replace them, we cannot tell which were deleted.
    const isEdit = removed && next?.added && next.count >= count;
    if (isEdit || (!added && !removed))
      for (let at = 0; at < count; at++) (isEdit ? edited : kept).set(from + at, to + at);
    if (!added) from += count;
    if (!removed) to += count;
  }
  return { kept, edited };
}

/** The findings that still apply to these lines. One whose line is deleted, or is now its suggestion, does not. */
export function placeFindings(file: ReviewedFile, lines: string[]): PlacedFinding[] {
  const now = lines.map((line) => fastHash(line.trim()));
  const { kept, edited } = align(file.lines, now);
  const isUnique = (hashes: number[], hash: number) => hashes.indexOf(hash) === hashes.lastIndexOf(hash);
  return file.findings.flatMap((finding) => {
    const old = finding.line - 1;
    const hash = file.lines[old] ?? 0;
    const moved = isUnique(file.lines, hash) && isUnique(now, hash) && now.includes(hash);
    const line = kept.get(old) ?? (moved ? now.indexOf(hash) : edited.get(old));
    if (line === undefined) return [];
    const suggested = finding.suggestion?.split("\n") ?? [];
    const isAt = (start: number) => suggested.every((text, at) => lines[start + at] === text);
    // A suggestion can keep the line, and add others around it.
    if (suggested.some((_text, offset) => isAt(line - offset))) return [];
    return { finding, line, intact: fastHash(lines[line] ?? "") === finding.exact };
  });
}
