import { stemmer } from "stemmer";
import { fastHash } from "../../base/fast-hash.ts";

/** Scripts without spaces between words are read as overlapping pairs of characters. */
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}`;
const IDENTIFIER = new RegExp(String.raw`[${UNSPACED}]+|(?:(?![${UNSPACED}])[\p{L}\p{M}\p{N}_])+`, "gu");
const IS_UNSPACED = new RegExp(`^[${UNSPACED}]`, "u");
const PART = /\p{Lu}{2,}s(?!\p{Ll})|\p{Lu}+(?!\p{Ll})\d*|\p{Lu}?[\p{Ll}\p{Lo}\p{M}]+\d*|\d+/gu;
/** Longer runs are hashes and encoded data. */
const LONGEST_WORD = 64;
const MOST_REMEMBERED = 100_000;

export function listIdentifiers(text: string): string[] {
  return text.match(/[^\0-\x7f]/.test(text) ? IDENTIFIER : /\w+/g) ?? [];
}

/** `parseHTTPHeader` gives `parse`, `http` and `header`. */
export function splitIdentifier(identifier: string): string[] {
  if (IS_UNSPACED.test(identifier)) {
    const points = Array.from(identifier);
    return points.length === 1 ? points : points.slice(1).map((point, index) => points[index] + point);
  }
  if (identifier.length > LONGEST_WORD) return [];
  return (identifier.match(PART) ?? []).map((part) => part.toLowerCase());
}

/** The term of a word, or of several written as one name. It is a hash, so the index holds none of a file's text. */
export function termOf(...words: string[]): number {
  return fastHash(stemmer(words.join("")));
}

/** Edges of the symbol graph are terms too. `url_for` and `urlFor` are one name. */
export function edgeTerm(edge: "defines" | "calls", name: string): number {
  return fastHash(`${edge} ${name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "")}`);
}

/** Gives the terms of an identifier: one for each of its words, and one for the whole. */
export type Analyse = (identifier: string) => number[];

export function createAnalyser(): Analyse {
  const known = new Map<string, number[]>();
  return (identifier) => {
    let terms = known.get(identifier);
    if (terms) return terms;
    const words = splitIdentifier(identifier);
    terms = words.filter((word) => word.length > 1 || word > "\x7f").map((word) => termOf(word));
    if (words.length > 1) terms.push(termOf(...words));
    if (known.size >= MOST_REMEMBERED) known.clear();
    // A copy, since a slice would keep the whole file's text alive.
    known.set(Buffer.from(identifier).toString(), terms);
    return terms;
  };
}
