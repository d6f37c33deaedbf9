import { findLanguage } from "../languages.ts";
import { type Entry, FIELD, findCount } from "./entry.ts";
import { createGraph } from "./graph.ts";
import type { Query } from "./query.ts";

// These were tuned on one repository, as docs/reference/benchmarks.md describes.
const BM25 = { k1: 1.2, b: 0.6 };
/** What each kind of evidence counts for, beside a match in the text. */
const WEIGHT = { symbol: 0.2, fileName: 1.2, folder: 0.5, defines: 1, graph: 0.3, meaning: 1 };
const PRIOR = { tests: 0.75, prose: 0.5 };
/** The best files pass part of their score on to the candidates that they import or call. */
const SEEDS = 10;
const CANDIDATES = 60;
/** A common word matches most files, and only the best of those need a closer look. */
const WEIGHED = 2000;
/** Below this cosine the model sees no relation. */
const UNRELATED = 0.15;

const TEST_FILE =
  /(^|\/)(\w*[-_])?(tests?|specs?|__tests__|testdata|fixtures?)\/|(^|\/)test_|[._-](test|spec)s?\.\w+$|[a-z]Tests?\.\w+$/;
const ASIDE = /(^|\/)(examples?|samples?|bench(marks?)?|vendor|third[-_]party)\//;

export interface Ranked {
  entry: Entry;
  score: number;
}

export function isTestFile(name: string): boolean {
  return TEST_FILE.test(name);
}

/** Tests and prose repeat the words of a question more often than the code that answers it. */
function findPrior({ name }: Entry, query: Query): number {
  if (!findLanguage(name) || ASIDE.test(name)) return query.wantsProse ? 1 : PRIOR.prose;
  return isTestFile(name) && !query.wantsTests ? PRIOR.tests : 1;
}

/** BM25 over the text, plus matches in declared names and in the path. Also gives each term's weight. */
function scoreWords(entries: Entry[], query: Query): { scores: Float64Array; weights: Map<number, number> } {
  const scores = new Float64Array(entries.length);
  const weights = new Map<number, number>();
  const wanted = [...query.terms, ...query.names];
  const hits = wanted.map((): number[] => []);
  let totalLength = 0;
  // With no inverted lists to maintain, an edit costs one entry, and this scan is still quick.
  for (const [index, entry] of entries.entries()) {
    totalLength += entry.length;
    for (let which = 0; which < wanted.length; which++) {
      const count = findCount(entry, wanted[which]![0]);
      if (count > 0) hits[which]!.push(index, count);
    }
  }
  const averageLength = totalLength / entries.length || 1;
  const rarity = (files: number) => Math.log(1 + (entries.length - files + 0.5) / (files + 0.5));

  for (const [which, [term, weight]] of wanted.entries()) {
    const found = hits[which]!;
    const countIn = (field: number) =>
      found.reduce((sum, count, at) => sum + (at % 2 && count & field ? 1 : 0), 0);
    const inText = rarity(found.length / 2);
    const inSymbols = rarity(countIn(FIELD.symbol));
    const inPaths = rarity(countIn(FIELD.fileName | FIELD.folder));
    const isName = which >= query.terms.size;
    if (!isName) weights.set(term, weight * inText);
    for (let at = 0; at < found.length; at += 2) {
      const index = found[at]!;
      const count = found[at + 1]!;
      const uses = count & FIELD.text;
      const declared = (count & FIELD.symbol) >> FIELD.symbolShift;
      const damping = BM25.k1 * (1 - BM25.b + (BM25.b * entries[index]!.length) / averageLength);
      const score = isName
        ? WEIGHT.defines * inText
        : (inText * uses * (BM25.k1 + 1)) / (uses + damping) +
          (WEIGHT.symbol * inSymbols * declared * 2) / (declared + 1) +
          inPaths * (count & FIELD.fileName ? WEIGHT.fileName : count & FIELD.folder ? WEIGHT.folder : 0);
      scores[index]! += weight * score;
    }
  }
  return { scores, weights };
}

/** The cosine of the question and the nearest of a file's vectors. */
function findLikeness(vectors: Int8Array, meaning: Float32Array): number {
  let best = 0;
  for (let start = 0; start < vectors.length; start += meaning.length) {
    let [product, square] = [0, 0];
    for (let at = 0; at < meaning.length; at++) {
      const value = vectors[start + at]!;
      product += value * meaning[at]!;
      square += value * value;
    }
    best = Math.max(best, product / Math.sqrt(square));
  }
  return best;
}

function namesPath({ name }: Entry, query: Query): boolean {
  const lower = `/${name.toLowerCase()}`;
  return query.paths.some((path) => lower.endsWith(`/${path}`) || lower.includes(`/${path}/`));
}

/** The best files for a question. `meaning` is its embedding, of length 1. */
export function rank(
  entries: Entry[],
  query: Query,
  limit: number,
  meaning?: Float32Array,
): { ranked: Ranked[]; weights: Map<number, number> } {
  const { scores, weights } = scoreWords(entries, query);
  const top = scores.reduce((best, score) => Math.max(best, score), 0) || 1;
  const relevances = scores.map((score, index) => {
    const { vectors } = entries[index]!;
    const likeness = meaning && vectors ? findLikeness(vectors, meaning) : 0;
    return score / top + WEIGHT.meaning * Math.max(0, likeness - UNRELATED);
  });
  const least = relevances.toSorted().at(-WEIGHED) || Number.MIN_VALUE;
  const matches: (Ranked & { relevance: number })[] = [];
  entries.forEach((entry, index) => {
    const relevance = relevances[index]!;
    const named = query.paths.length > 0 && namesPath(entry, query) ? 1 : 0;
    if (named || relevance >= least)
      matches.push({ entry, relevance, score: relevance * findPrior(entry, query) + named });
  });
  const byScore = (a: Ranked, b: Ranked) => b.score - a.score || (a.entry.name < b.entry.name ? -1 : 1);
  const candidates = matches.sort(byScore).slice(0, Math.max(CANDIDATES, limit));

  // A test or a caller often has the question's words, while the answer lies in what it uses.
  const findUsed = createGraph(candidates.map(({ entry }) => entry));
  const passed = new Map<Entry, number>();
  for (const { entry, relevance } of candidates
    .toSorted((a, b) => b.relevance - a.relevance)
    .slice(0, SEEDS)) {
    const used = findUsed(entry);
    for (const target of used)
      passed.set(target, (passed.get(target) ?? 0) + relevance / Math.sqrt(used.size));
  }
  const ranked = candidates.map(({ entry, score }) => ({
    entry,
    score: score * (1 + WEIGHT.graph * Math.min(1, passed.get(entry) ?? 0)),
  }));
  return { ranked: ranked.sort(byScore).slice(0, limit), weights };
}
