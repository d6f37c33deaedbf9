import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { messageOf } from "../../base/errors.ts";
import type { PathPolicy } from "../../workspace/path-policy.ts";
import { createFileTracker, MOST_TRACKED, stampFile } from "../file-tracker.ts";
import { findLanguage } from "../languages.ts";
import type { Embedder } from "./embedder.ts";
import { hasEmbeddings } from "./embedding-files.ts";
import { buildEntry, type Entry, readSource } from "./entry.ts";
import type { Progress } from "./messages.ts";
import { createOutliner } from "./outline.ts";
import { createStore } from "./store.ts";
import type { Analyse } from "./words.ts";

const PROGRESS_MS = 200;
const SAVE_AFTER_MS = 2000;
/** A long build saves this often, so that a kill loses little of it. */
const CHECKPOINT_MS = 60_000;

/** Keeps entries in step with the workspace. An entry goes as soon as its file is seen to have changed. */
export interface Indexer {
  entries: Map<string, Entry>;
  /** Looks for changes, and reads nothing. */
  notice(): Promise<void>;
  /** Drops the entry if its file has changed in a way that raised no event, as through a hard link. */
  verify(entry: Entry): boolean;
  forgetAll(): void;
  /** Reads what is waiting, then computes missing embeddings. */
  catchUp(): Promise<void>;
  /** Settles when `catchUp` has only embeddings left. */
  untilRead(): Promise<void>;
  useEmbeddings(wanted: boolean): Promise<Embedder | undefined>;
  progress(): Progress;
  countRead(): number;
  listProblems(): string[];
  save(): void;
}

export function createIndexer(
  paths: PathPolicy,
  analyse: Analyse,
  onProgress: (progress: Progress) => void,
): Indexer {
  const { root, home } = paths;
  const tracker = createFileTracker(paths);
  const store = createStore(root);
  const readOutline = createOutliner();
  const entries = new Map<string, Entry>();
  /** Stamps by name. */
  const waiting = new Map<string, string>();
  const unembedded = new Set<Entry>();
  const problems = new Map<"save" | "embed", string>();
  let stored: Map<string, Entry> | undefined = new Map(store.load().map((entry) => [entry.name, entry]));
  let loading: Promise<Embedder> | undefined;
  let embedder: Embedder | undefined;
  let working: Promise<void> | undefined;
  let saveTimer: NodeJS.Timeout | undefined;
  let read = 0;
  const readers: (() => void)[] = [];

  const progress = () => ({
    indexed: entries.size,
    waiting: waiting.size,
    unembedded: embedder ? unembedded.size : 0,
  });

  function save(): void {
    clearTimeout(saveTimer);
    try {
      store.save(entries);
      problems.delete("save");
    } catch (error) {
      problems.set("save", `The index is kept in memory only: ${messageOf(error)}.`);
    }
  }

  function add(entry: Entry): void {
    entries.set(entry.name, entry);
    if (!entry.vectors) unembedded.add(entry);
  }

  function invalidate(name: string, stamp: string | undefined): void {
    const entry = entries.get(name);
    if (entry) unembedded.delete(entry);
    if (entries.delete(name)) store.markChanged(name);
    if (stamp) waiting.set(name, stamp);
    else waiting.delete(name);
  }

  async function work(): Promise<void> {
    let [told, saved] = [performance.now(), performance.now()];
    const breathe = async () => {
      const now = performance.now();
      if (now - saved > CHECKPOINT_MS) {
        save();
        saved = now;
      }
      if (now - told < PROGRESS_MS) return;
      told = now;
      onProgress(progress());
      await setImmediate();
    };
    while (waiting.size > 0 || (embedder && unembedded.size > 0)) {
      // Code first, so that a search during a long build already finds it.
      const names = [...waiting.keys()];
      for (const name of [...names.filter(findLanguage), ...names.filter((other) => !findLanguage(other))]) {
        const stamp = waiting.get(name);
        const entry = stamp && (await buildEntry({ root, name, stamp }, analyse, readOutline));
        if (!entry || waiting.get(name) !== stamp) continue;
        waiting.delete(name);
        add(entry);
        store.markChanged(name);
        read++;
        await breathe();
      }
      if (waiting.size === 0) for (const wake of readers.splice(0)) wake();
      for (const entry of unembedded) {
        if (!embedder || waiting.size > 0) break;
        entry.vectors = await embedder.embedFile(entry, (await readSource(root, entry.name)) ?? "");
        unembedded.delete(entry);
        store.markChanged(entry.name);
        await breathe();
      }
    }
    clearTimeout(saveTimer);
    saveTimer = setTimeout(save, SAVE_AFTER_MS);
  }

  return {
    entries,
    progress,
    save,
    countRead: () => read,
    async notice() {
      for (const change of await tracker.poll()) {
        const stamp = change.type === "deleted" ? undefined : change.stamp;
        const kept = stored?.get(change.name);
        if (kept && kept.stamp === stamp) add(kept);
        else invalidate(change.name, stamp);
      }
      for (const name of stored?.keys() ?? []) if (!entries.has(name)) store.markChanged(name);
      stored = undefined;
    },
    verify({ name, stamp }) {
      const current = stampFile(join(root, name));
      if (current !== stamp) invalidate(name, current);
      return current === stamp;
    },
    forgetAll() {
      for (const name of entries.keys()) invalidate(name, stampFile(join(root, name)));
    },
    catchUp: () => (working ??= work().finally(() => (working = undefined))),
    untilRead: () =>
      waiting.size === 0 ? Promise.resolve() : new Promise((resolve) => readers.push(resolve)),
    async useEmbeddings(wanted) {
      problems.delete("embed");
      if (!wanted) return (embedder = undefined);
      try {
        if (!hasEmbeddings(home)) throw new Error("the model is not installed");
        embedder = await (loading ??= import("./embedder.ts").then(({ loadEmbedder }) => loadEmbedder(home)));
      } catch (error) {
        embedder = loading = undefined;
        const cause = messageOf(error).split("\n")[0];
        problems.set("embed", `Ranking without embeddings: ${cause}. /index embeddings on installs them.`);
      }
      return embedder;
    },
    listProblems: () => [
      ...problems.values(),
      ...(tracker.isFull()
        ? [`Only the first ${MOST_TRACKED} files are indexed. Ignore folders that are not needed.`]
        : []),
    ],
  };
}
