import type { Entry, SessionHeader } from "./entries.ts";

export interface SessionSummary {
  id: string;
  cwd: string;
  title: string;
  updatedAt: string;
  /** In a search, the piece of a message that matched. */
  excerpt?: string;
}

export interface StoredSession {
  header: SessionHeader;
  entries: Entry[];
}

/** The one writer of a session. */
export interface SessionWriter {
  /** Once this resolves, the entry survives the process being killed. */
  append(entry: Entry): Promise<void>;
  /** Reads an entry back at once. With it, what a compaction has left behind need not stay in memory. */
  recall?: (id: string) => Entry;
  close(): Promise<void>;
}

export interface SessionStore {
  create(session: StoredSession): Promise<SessionWriter>;
  /** Fails with `session_locked` while another writer has it. */
  open(id: string): Promise<StoredSession & { writer: SessionWriter }>;
  /** Needs no lock. */
  read(id: string): Promise<StoredSession>;
  /** `folderIsMissing`: its folder was moved or deleted, and whatever is at `cwd` now is another one. */
  readHeader(id: string): Promise<SessionHeader & { folderIsMissing?: boolean }>;
  /** Sessions that have had a turn, newest first. With `search`, those whose title or messages hold its words. */
  list(
    query: { cwd?: string; offset?: number; limit: number; search?: string },
    signal?: AbortSignal,
  ): Promise<SessionSummary[]>;
  delete(id: string): Promise<void>;
}
