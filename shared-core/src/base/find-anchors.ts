/** The index of a line in the old version, and of the same line in the new one. */
export type Match = [old: number, next: number];

/** As in a patience diff: the longest sequence of lines that occur once in each version, and in the same order. */
export function findAnchors(old: string[], next: string[]): Match[] {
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
