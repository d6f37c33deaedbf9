import { randomUUID } from "node:crypto";
import type { UsageTotals } from "../protocol/meta.ts";
import type { Choices, Entry, EntryBody, EntryOf, SessionHeader } from "./entries.ts";
import { LOG_VERSION } from "./entries.ts";
import { findUnanswered } from "./messages.ts";
import { createShelf } from "./shelve.ts";
import { sumUsage } from "./usage.ts";
import type { SessionStore, SessionWriter, StoredSession } from "./store.ts";

export function newEntryId(): string {
  // Its last twelve digits are all random, and come from a pool, which `randomBytes` lacks.
  return randomUUID().slice(-12);
}

/** The entries from the root down to `leafId`. */
export function pathTo(entries: readonly Entry[], leafId: string | null): Entry[] {
  const path: Entry[] = [];
  // A parent always comes before its children.
  for (let index = entries.length - 1, wanted = leafId; index >= 0 && wanted !== null; index--) {
    const entry = entries[index];
    if (entry?.id !== wanted) continue;
    path.push(entry);
    wanted = entry.parentId;
  }
  return path.reverse();
}

/** An open session log, and the branch of it that is being continued. */
export class Conversation {
  readonly header: SessionHeader;
  #entries: Entry[];
  #path: Entry[] = [];
  // Kept up to date, so that a step costs the same however many came before it.
  #byType = new Map<Entry["type"], Entry[]>();
  #callIds = new Set<string>();
  #usage: UsageTotals;
  #writer: SessionWriter;
  #shelf: ((entry: Entry) => void) | undefined;
  #writing: Promise<unknown> = Promise.resolve();

  constructor({ header, entries }: StoredSession, writer: SessionWriter) {
    this.header = header;
    this.#entries = entries;
    this.#usage = sumUsage(entries);
    this.#writer = writer;
    this.#shelf = writer.recall && createShelf(writer.recall);
    for (const entry of entries) this.#shelf?.(entry);
    this.#moveTo(entries.at(-1)?.id ?? null);
  }

  get id(): string {
    return this.header.id;
  }

  /** Every entry of every branch, in the order written. */
  get entries(): readonly Entry[] {
    return this.#entries;
  }

  /** The current branch. */
  get path(): readonly Entry[] {
    return this.#path;
  }

  /** What the requests of every branch came to. */
  get usage(): UsageTotals {
    return this.#usage;
  }

  /** The latest on any branch, so that a rewind does not take a new name back. */
  get title(): string | undefined {
    return this.#entries.findLast((entry) => entry.type === "title")?.title;
  }

  get choices(): Choices {
    return Object.assign({}, ...this.all("choices").map((entry) => entry.choices));
  }

  all<Type extends Entry["type"]>(type: Type): EntryOf<Type>[] {
    return [...(this.#byType.get(type) ?? [])] as EntryOf<Type>[];
  }

  last<Type extends Entry["type"]>(type: Type): EntryOf<Type> | undefined {
    return this.#byType.get(type)?.at(-1) as EntryOf<Type> | undefined;
  }

  /** Whether a call on the current branch has this id. */
  hasCall(id: string): boolean {
    return this.#callIds.has(id);
  }

  append(body: EntryBody, id = newEntryId()): Promise<Entry> {
    return this.#write(body, id);
  }

  /** Continues from an earlier entry, or from the very start. Nothing is removed. */
  async branchFrom(parentId: string | null): Promise<void> {
    await this.#write({ type: "branch" }, newEntryId(), parentId);
    await this.answerOpenCalls();
  }

  /** Gives a result to each call that a crash or a failed write left without one. */
  async answerOpenCalls(): Promise<void> {
    for (const result of findUnanswered(this.#path)) await this.append(result);
  }

  async close(): Promise<void> {
    await this.#writing;
    await this.#writer.close();
  }

  #extend(entry: Entry): void {
    this.#path.push(entry);
    if (!this.#byType.get(entry.type)?.push(entry)) this.#byType.set(entry.type, [entry]);
    if (entry.type === "assistant") for (const { id } of entry.calls) this.#callIds.add(id);
  }

  #moveTo(leaf: string | null): void {
    this.#path = [];
    this.#byType.clear();
    this.#callIds.clear();
    for (const entry of pathTo(this.#entries, leaf)) this.#extend(entry);
  }

  // Writes queue up, so that parallel results form a chain and not a fork.
  #write(body: EntryBody, id: string, parentId?: string | null): Promise<Entry> {
    const written = this.#writing.then(async () => {
      const leaf = this.#path.at(-1)?.id ?? null;
      const entry: Entry = {
        id,
        parentId: parentId === undefined ? leaf : parentId,
        at: Date.now(),
        ...body,
      };
      await this.#writer.append(entry);
      this.#entries.push(entry);
      this.#usage = sumUsage([entry], this.#usage);
      this.#shelf?.(entry);
      if (entry.parentId === leaf) this.#extend(entry);
      else this.#moveTo(id);
      return entry;
    });
    this.#writing = written.catch(() => {});
    return written;
  }
}

/** Starts a session, empty or from a copy of another's entries. */
export async function createConversation(
  store: SessionStore,
  cwd: string,
  copy?: { forkedFrom?: string; entries: readonly Entry[] },
  worktree?: SessionHeader["worktree"],
): Promise<Conversation> {
  const createdAt = new Date().toISOString();
  const header: SessionHeader = {
    type: "session",
    version: LOG_VERSION,
    id: randomUUID(),
    cwd,
    createdAt,
    forkedFrom: copy?.forkedFrom,
    worktree,
  };
  // A deep copy, since shelved entries read from the log that they came from.
  const stored = { header, entries: structuredClone([...(copy?.entries ?? [])]) };
  return repair(new Conversation(stored, await store.create(stored)));
}

export async function openConversation(store: SessionStore, id: string): Promise<Conversation> {
  const { writer, ...stored } = await store.open(id);
  return repair(new Conversation(stored, writer));
}

async function repair(conversation: Conversation): Promise<Conversation> {
  try {
    await conversation.answerOpenCalls();
    return conversation;
  } catch (error) {
    await conversation.close();
    throw error;
  }
}
