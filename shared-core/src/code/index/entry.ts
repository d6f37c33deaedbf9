import { closeSync, constants, fstatSync, openSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { decodeText } from "../../system/encoding.ts";
import { findLanguage } from "../languages.ts";
import type { Outline, ReadOutline } from "./outline.ts";
import { type Analyse, edgeTerm, listIdentifiers } from "./words.ts";

const LARGEST_READ = 1024 * 1024;
const LARGEST_PARSED = 256 * 1024;
const MINIFIED_LINE = 500;
const GENERATED = /(^|\/)(package-lock\.json|pnpm-lock\.yaml|go\.sum)$|\.(lock|map|svg|min\.js|min\.css)$/;

/** A term's count is 16 bits: its uses in the text, its uses in declared names, and two marks for the path. */
export const FIELD = { text: 0xff, symbolShift: 8, symbol: 0x3f00, folder: 0x4000, fileName: 0x8000 };

/** What the index keeps of one file. */
export interface Entry {
  name: string;
  stamp: string;
  /** The number of terms in its text; 0 for a file known by its path alone. */
  length: number;
  symbolCount: number;
  /** Its symbols and imports as JSON, which takes a fraction of the memory of objects. */
  outline: string;
  /** Sorted, with their `counts` at the same places. */
  terms: Int32Array;
  counts: Uint16Array;
  /** Its embeddings, end to end. Absent until they are computed. */
  vectors?: Int8Array;
}

export function outlineOf(entry: Entry): Omit<Outline, "calls"> {
  return JSON.parse(entry.outline) as Omit<Outline, "calls">;
}

/** The packed count of a term in a file, or 0. */
export function findCount({ terms, counts }: Entry, term: number): number {
  for (let low = 0, high = terms.length - 1; low <= high;) {
    const middle = (low + high) >> 1;
    const found = terms[middle]!;
    if (found === term) return counts[middle]!;
    if (found < term) low = middle + 1;
    else high = middle - 1;
  }
  return 0;
}

/** A file's text, unless it is large, binary, minified or generated. */
export async function readSource(root: string, name: string): Promise<string | undefined> {
  if (GENERATED.test(name)) return undefined;
  let file: number | undefined;
  try {
    // It may have become a link or a pipe since it was listed.
    file = openSync(join(root, name), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const stat = fstatSync(file);
    const text =
      stat.isFile() && stat.size <= LARGEST_READ ? await decodeText(readFileSync(file)) : undefined;
    const fewestLines = Math.floor((text?.length ?? 0) / MINIFIED_LINE);
    const isMinified = text && fewestLines > 10 && text.split("\n", fewestLines).length < fewestLines;
    return isMinified ? undefined : text;
  } catch {
    return undefined;
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

export async function buildEntry(
  file: { root: string; name: string; stamp: string },
  analyse: Analyse,
  readOutline: ReadOutline,
): Promise<Entry> {
  const { root, name, stamp } = file;
  const text = (await readSource(root, name)) ?? "";
  const language = findLanguage(name);
  const outline =
    language && text && text.length <= LARGEST_PARSED ? await readOutline(text, language) : undefined;
  const { symbols = [], imports = [], calls = [] } = outline ?? {};
  const found = new Map<number, number>();
  /** Adds to one field of a count, which stops at its highest value. */
  const add = (term: number, field: number) => {
    const count = found.get(term) ?? 0;
    if ((count & field) !== field) found.set(term, count + (field & -field));
  };
  const addWords = (words: string, field: number) => {
    let total = 0;
    for (const identifier of listIdentifiers(words)) {
      const terms = analyse(identifier);
      total += terms.length;
      for (const term of terms) add(term, field);
    }
    return total;
  };

  const length = addWords(text, FIELD.text);
  addWords(symbols.map(([symbol]) => symbol).join(" "), FIELD.symbol);
  const { dir, name: stem } = posix.parse(name);
  // `auth/index.ts` is the module `auth`.
  const title = /^(index|__init__|mod)(\.|$)/.test(stem) ? `${posix.basename(dir)} ${stem}` : stem;
  addWords(dir, FIELD.folder);
  addWords(`${title} ${title.replace(/\..*/, "").replaceAll("-", "_")}`, FIELD.fileName);
  for (const [symbol] of symbols) add(edgeTerm("defines", symbol), FIELD.text);
  for (const called of calls) add(edgeTerm("calls", called), FIELD.text);

  // One buffer for both, and no temporary one: over many files, the allocator's waste adds up.
  const buffer = new ArrayBuffer(found.size * 6);
  const terms = new Int32Array(buffer, 0, found.size);
  const counts = new Uint16Array(buffer, terms.byteLength);
  terms.set([...found.keys()]);
  terms.sort().forEach((term, index) => (counts[index] = found.get(term)!));
  return {
    name,
    stamp,
    length,
    symbolCount: symbols.length,
    outline: JSON.stringify({ symbols, imports }),
    terms,
    counts,
  };
}
