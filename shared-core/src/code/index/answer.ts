import { createPathPolicy } from "../../workspace/path-policy.ts";
import { within } from "../../base/deadline.ts";
import { findLanguage } from "../languages.ts";
import { type Entry, readSource } from "./entry.ts";
import { createIndexer } from "./indexer.ts";
import type { IndexReply, IndexRequest, IndexSettings, Progress } from "./messages.ts";
import { readOwners } from "./owners.ts";
import { parseQuery } from "./query.ts";
import { rank } from "./rank.ts";
import { pickSnippets } from "./snippets.ts";
import { createAnalyser } from "./words.ts";

/** After this, a search answers from the files that are indexed so far, and says so. */
const PATIENCE_MS = 20_000;
/** A few missing vectors are worth the wait. With more, ranking by meaning would favour the files that have them. */
const MOST_UNEMBEDDED = 50;

export interface Answerer {
  answer(request: IndexRequest, settings: IndexSettings): Promise<IndexReply>;
  save(): void;
}

function countTotals(entries: Iterable<Entry>): IndexReply["totals"] {
  const languages = new Map<string, number>();
  let symbols = 0;
  for (const { name, symbolCount } of entries) {
    const language = findLanguage(name) ?? "other";
    languages.set(language, (languages.get(language) ?? 0) + 1);
    symbols += symbolCount;
  }
  return { symbols, languages: [...languages].sort((a, b) => b[1] - a[1]) };
}

/** The index of one workspace. Every request looks for changes first. */
export function createAnswerer(
  root: string,
  home: string,
  onProgress: (progress: Progress) => void,
): Answerer {
  let hiding: string[] = [];
  const paths = createPathPolicy({ root, home, denied: { listPatterns: () => hiding } });
  const analyse = createAnalyser();
  const indexer = createIndexer(paths, analyse, onProgress);
  const { entries } = indexer;
  const catchUpBriefly = () =>
    within(PATIENCE_MS, new AbortController().signal, async () => {
      const done = indexer.catchUp();
      await Promise.race([done, indexer.untilRead()]);
      if (indexer.progress().unembedded <= MOST_UNEMBEDDED) await done;
    });

  async function describe(found: Entry[], weights?: Map<number, number>): Promise<IndexReply["files"]> {
    const findOwners = await readOwners(root, (name) => entries.has(name));
    const files: IndexReply["files"] = [];
    for (const entry of found) {
      const { name, symbolCount } = entry;
      const snippets = weights
        ? pickSnippets(entry, (await readSource(root, name)) ?? "", weights, analyse)
        : [];
      files.push({ name, language: findLanguage(name), owners: findOwners(name), symbolCount, snippets });
    }
    return files;
  }

  async function search(text: string, limit: number, meaning?: Float32Array): Promise<IndexReply["files"]> {
    const query = parseQuery(text);
    for (let tries = 1; ; tries++) {
      await catchUpBriefly();
      const isEmbedded = indexer.progress().unembedded <= MOST_UNEMBEDDED;
      const { ranked, weights } = rank([...entries.values()], query, limit, isEmbedded ? meaning : undefined);
      const found = ranked.map(({ entry }) => entry);
      // A file that never stops changing, such as a log, must not hold the answer up.
      if (tries === 3 || found.filter((entry) => !indexer.verify(entry)).length === 0)
        return describe(found, weights);
    }
  }

  return {
    save: () => indexer.save(),
    async answer(request, settings) {
      hiding = settings.hiding;
      const before = indexer.countRead();
      await indexer.notice();
      const embedder = await indexer.useEmbeddings(settings.embeddings);
      let files: IndexReply["files"] = [];
      if (request.action === "rebuild") indexer.forgetAll();
      if (request.action === "search") {
        files = await search(request.query, request.limit, await embedder?.embedQuestion(request.query));
      } else if (request.action === "list") {
        await catchUpBriefly();
        const names = [...entries.keys()].sort().slice(0, request.limit);
        files = await describe(names.flatMap((name) => entries.get(name) ?? []));
      } else if (request.action !== "status") {
        await indexer.catchUp();
        // After a build the user should hear at once if it cannot be kept. A small refresh is saved a little later.
        if (indexer.countRead() - before > Math.min(100, entries.size / 2)) indexer.save();
      }
      return {
        ...indexer.progress(),
        files,
        totals: request.action === "search" ? undefined : countTotals(entries.values()),
        read: indexer.countRead() - before,
        embeddings: embedder !== undefined,
        problems: indexer.listProblems(),
      };
    },
  };
}
