import { closest, distance } from "fastest-levenshtein";

/** ` Did you mean "x"?` when a known name is close to a mistyped one, otherwise nothing. */
export function suggestNearest(name: string, known: readonly string[]): string {
  if (known.length === 0) return "";
  const lower = known.map((candidate) => candidate.toLowerCase());
  // Swapped letters count as two edits, which another name may be as near as.
  const letters = (text: string) => text.toLowerCase().split("").sort().join("");
  const swapped = lower.find((candidate) => letters(candidate) === letters(name));
  const best = swapped ?? closest(name.toLowerCase(), lower);
  const near = distance(name.toLowerCase(), best) <= Math.max(2, name.length / 2);
  return near ? ` Did you mean "${known[lower.indexOf(best)]}"?` : "";
}
