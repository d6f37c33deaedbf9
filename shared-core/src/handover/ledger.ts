// What this checkout has sent to and taken from the session's other checkouts, file by file. Each version has a stamp, and
// a handover lists the stamps that its files include, so the newest stamp that both sides know is their merge base.
// A version that was declined or in conflict is never listed, and so is never taken for one that was removed.
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { openObjectStore } from "../workspace/journal/object-store.ts";
import { makePrivateFolder, parseLines, PRIVATE_FILE } from "../workspace/journal/storage.ts";
import {
  bytesOf,
  fromGitBlob,
  type GitMode,
  gitModeOf,
  keepInMemory,
} from "../workspace/journal/git-versions.ts";
import type { Contents } from "../workspace/journal/merge.ts";
import { ABSENT, type Version } from "../workspace/journal/version.ts";

/** A version of a file, and the committed version that it is a change to. */
export interface Exchanged {
  content: Version;
  base: Version;
}

export interface Ledger {
  /** Holds the bytes of the versions that it takes and gives. */
  contents: Contents;
  /** The commit of the latest handover. */
  base: string | undefined;
  names(): string[];
  /** Oldest first. */
  stampsOf(name: string): string[];
  /** The newest of these versions whose content is here. */
  findNewest(name: string, stamps: string[]): Exchanged | undefined;
  /** Each committed version that was met, newest first. The workspace may have no other copy. */
  listBases(name: string): Version[];
  /** `version` is that of the last stamp. */
  add(name: string, stamps: string[], version: Exchanged): void;
  setBase(commit: string): void;
}

/** A version as the ledger's file has it. */
type Stored = { mode: GitMode; hash: string } | null;
type Entry = { name: string; stamp: string; version?: { content: Stored; base: Stored } };

/** The log is only ever added to, since a download of the changes can run beside the executor. */
export function openLedger(folder: string): Ledger {
  const contents = keepInMemory();
  const file = join(folder, "ledger.jsonl");
  const store = openObjectStore(folder);
  const entries = new Map<string, Entry[]>();
  const entriesOf = (name: string) => entries.get(name) ?? [];

  function save(version: Version): Stored {
    const [mode, bytes] = [gitModeOf(version), bytesOf(contents, version)];
    return mode && bytes ? { mode, hash: store.put(bytes) } : null;
  }

  function load(stored: Stored): Version | "gone" {
    const bytes = stored && store.get(stored.hash);
    return stored ? (bytes ? fromGitBlob(contents, stored.mode, bytes) : "gone") : ABSENT;
  }

  function note(line: Entry | { base: string }): void {
    if ("base" in line) ledger.base = line.base;
    else entries.set(line.name, [...entriesOf(line.name).filter(({ stamp }) => stamp !== line.stamp), line]);
  }

  function append(lines: (Entry | { base: string })[]): void {
    makePrivateFolder(folder);
    // Each starts a line, in case a crash cut the last one short.
    appendFileSync(file, lines.map((line) => `\n${JSON.stringify(line)}`).join(""), { mode: PRIVATE_FILE });
    lines.forEach(note);
  }

  const ledger: Ledger = {
    contents,
    base: undefined,
    names: () => [...entries.keys()],
    stampsOf: (name) => entriesOf(name).map(({ stamp }) => stamp),
    findNewest(name, stamps) {
      for (const { stamp, version } of entriesOf(name).toReversed()) {
        if (!version || !stamps.includes(stamp)) continue;
        const [content, base] = [load(version.content), load(version.base)];
        if (content !== "gone" && base !== "gone") return { content, base };
      }
      return undefined;
    },
    listBases(name) {
      const bases = entriesOf(name).flatMap(({ version }) => version?.base ?? []);
      const distinct = new Map(bases.toReversed().map((base) => [base.hash, base]));
      return [...distinct.values()].map(load).filter((base) => base !== "gone");
    },
    add(name, stamps, { content, base }) {
      const known = new Set(ledger.stampsOf(name));
      const earlier = stamps.slice(0, -1).filter((stamp) => !known.has(stamp));
      const version = { content: save(content), base: save(base) };
      append([...earlier.map((stamp) => ({ name, stamp })), { name, stamp: stamps.at(-1)!, version }]);
    },
    setBase(base) {
      if (base !== ledger.base) append([{ base }]);
    },
  };
  if (existsSync(file)) parseLines<Entry | { base: string }>(readFileSync(file, "utf8")).forEach(note);
  return ledger;
}
