import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { findCheckout, isCheckoutMissing, readCheckout, rememberCheckout } from "../config/checkout.ts";
import { codeOf, messageOf, StemError } from "../base/errors.ts";
import { type Entry, type EntryOf, LOG_VERSION, type SessionHeader } from "./entries.ts";
import { takeLock } from "../system/lock.ts";
import { encodeLine, loadLog, parseLog, type Spans } from "./log-format.ts";
import type { SessionStore, SessionSummary, SessionWriter, StoredSession } from "./store.ts";

function storageError(path: string, error: unknown): StemError {
  if (error instanceof StemError) return error;
  const full = codeOf(error) === "ENOSPC" || codeOf(error) === "EDQUOT";
  const detail = full
    ? "the disk is full. Free some space and try again"
    : `${messageOf(error)}. Check the folder's permissions, or set STEMCODE_HOME to another`;
  return new StemError("storage", `Cannot save the session in ${dirname(path)}: ${detail}.`, {
    cause: error,
  });
}

/** Makes this process the only writer of a session's log, and returns the release. */
export function lockSession(log: string): () => void {
  return takeLock(`${log}.lock`, ({ pid, otherHost }) => {
    const [place, cure] = otherHost
      ? [` on ${otherHost}`, ` If it has ended, delete ${log}.lock.`]
      : ["", ""];
    return `Session ${basename(log, ".jsonl")} is open in StemCode process ${pid}${place}. Close it there, or continue in a fork.${cure}`;
  });
}

type Line = SessionHeader | Entry;

/** A list reads only the start of each log, so the title of a renamed session is repeated in this file. */
const titleFileOf = (log: string): string => `${log}.title`;

/** Locks a log and opens it for appending. An empty one is given the lines of `start`. */
function openLog(path: string, start: StoredSession): StoredSession & { writer: SessionWriter } {
  let release: (() => void) | undefined;
  let fd: number | undefined;
  let length = 0;
  let spans: Spans;
  let hasTitle = false;
  const close = () => {
    if (fd !== undefined) fs.closeSync(fd);
    release?.();
    fd = release = undefined;
  };
  const file = () => {
    if (fd === undefined) throw new StemError("storage", "The session is closed. Load it again.");
    return fd;
  };
  const write = (line: Line) => {
    const [target, bytes] = [file(), Buffer.from(encodeLine(line))];
    try {
      fs.writeFileSync(target, bytes);
      spans.set(line.id, [length, bytes.length]);
      length += bytes.length;
    } catch (error) {
      // Half a line would swallow the next entry.
      fs.truncateSync(path, length);
      throw storageError(path, error);
    }
    if (line.type !== "title") return;
    if (hasTitle) fs.writeFileSync(titleFileOf(path), line.title, { mode: 0o600 });
    hasTitle = true;
  };
  try {
    release = lockSession(path);
    fd = fs.openSync(path, "a+", 0o600);
    const { header = start.header, entries, recall, ...found } = loadLog(file, path);
    ({ length, spans } = found);
    hasTitle = entries.some(({ type }) => type === "title");
    if (fs.fstatSync(fd).size > length) fs.truncateSync(path, length);
    if (length === 0) [start.header, ...start.entries].forEach(write);
    return {
      header,
      entries,
      writer: { append: async (entry) => write(entry), recall, close: async () => close() },
    };
  } catch (error) {
    close();
    throw storageError(path, error);
  }
}

/** Stands in for a header that a crash or damage took. */
function blankHeader(id: string): SessionHeader {
  return { type: "session", version: LOG_VERSION, id, cwd: "", createdAt: new Date().toISOString() };
}

function readStart(path: string, size: number): Buffer {
  const fd = fs.openSync(path, "r");
  try {
    const buffer = Buffer.allocUnsafe(size);
    return buffer.subarray(0, fs.readSync(fd, buffer, 0, size, 0));
  } finally {
    fs.closeSync(fd);
  }
}

function summarize(path: string, stat: fs.Stats): SessionSummary | undefined {
  // The title is written at the first turn, so it is near the start.
  for (const size of [4096, 1024 * 1024]) {
    const { header, entries } = parseLog(readStart(path, size), path);
    const titled = entries.find((entry): entry is EntryOf<"title"> => entry.type === "title");
    if (header && titled) {
      const renamed = fs.existsSync(titleFileOf(path)) && fs.readFileSync(titleFileOf(path), "utf8");
      return {
        id: header.id,
        cwd: header.cwd,
        title: renamed || titled.title,
        updatedAt: stat.mtime.toISOString(),
      };
    }
    if (stat.size <= size) break;
  }
  return undefined;
}

/** Sessions as `sessions/CHECKOUT/ID.jsonl` under StemCode's home. */
export function createFileStore(home: string): SessionStore {
  const base = join(home, "sessions");
  const namesIn = (folder: string) =>
    fs.statSync(folder, { throwIfNoEntry: false })?.isDirectory() ? fs.readdirSync(folder) : [];
  const folders = () => namesIn(base).map((name) => join(base, name));

  /** A log is never rewritten, so its header may name a place from which the folder has since moved. */
  function withCurrentFolder<Found extends { cwd: string }>(path: string, found: Found): Found {
    const checkout = readCheckout(home, basename(dirname(path)));
    return checkout?.formerRoots.includes(found.cwd) ? { ...found, cwd: checkout.root } : found;
  }

  function locate(id: string): string {
    const candidates = /^[\w-]+$/.test(id) ? folders().map((folder) => join(folder, `${id}.jsonl`)) : [];
    const path = candidates.find((candidate) => fs.existsSync(candidate));
    if (path) return path;
    throw new StemError(
      "session_not_found",
      `There is no session "${id}" in ${base}. Check the id, or use --continue for this folder's latest.`,
    );
  }

  return {
    async create(session) {
      const { cwd, id } = session.header;
      return openLog(join(base, rememberCheckout(home, cwd).id, `${id}.jsonl`), session).writer;
    },
    async open(id) {
      const path = locate(id);
      const opened = openLog(path, { header: blankHeader(id), entries: [] });
      return { ...opened, header: withCurrentFolder(path, opened.header) };
    },
    async read(id) {
      const path = locate(id);
      const { header = blankHeader(id), entries } = parseLog(fs.readFileSync(path), path);
      return { header: withCurrentFolder(path, header), entries };
    },
    async readHeader(id) {
      const path = locate(id);
      const header = parseLog(readStart(path, 16_384), path).header ?? blankHeader(id);
      const folderIsMissing = isCheckoutMissing(home, basename(dirname(path)));
      return { ...withCurrentFolder(path, header), folderIsMissing };
    },
    async list({ cwd, offset = 0, limit, search }, signal) {
      const logs = (cwd === undefined ? folders() : [join(base, findCheckout(home, cwd).id)])
        .flatMap((folder) =>
          namesIn(folder)
            .filter((name) => name.endsWith(".jsonl"))
            .map((name) => join(folder, name)),
        )
        .flatMap((path) => {
          const stat = fs.statSync(path, { throwIfNoEntry: false });
          return stat ? { path, stat } : [];
        })
        .sort((a, b) => b.stat.mtimeMs - a.stat.mtimeMs);
      const found: SessionSummary[] = [];
      for (const { path, stat } of logs) {
        if (found.length === offset + limit) break;
        signal?.throwIfAborted();
        try {
          const summary = summarize(path, stat);
          if (!summary) continue;
          const match = search
            ? await (await import("./search.ts")).searchLog(path, summary.title, search, signal)
            : {};
          if (match) found.push(withCurrentFolder(path, { ...summary, ...match }));
        } catch {
          // One unreadable log must not hide the others. Opening it says what is wrong.
        }
      }
      return found.slice(offset);
    },
    async delete(id) {
      const path = locate(id);
      const release = lockSession(path);
      fs.rmSync(path);
      fs.rmSync(titleFileOf(path), { force: true });
      release();
    },
  };
}
