import { readSync } from "node:fs";
import { StemError } from "../base/errors.ts";
import { parseJson } from "../base/fallible.ts";
import { type Entry, LOG_VERSION, type SessionHeader } from "./entries.ts";
import { createShelf, type Recall } from "./shelve.ts";

const NEWLINE = 0x0a;
const CHUNK = 256 * 1024;

/** Where each entry is in its log, by id. */
export type Spans = Map<string, [start: number, length: number]>;

export function encodeLine(record: SessionHeader | Entry): string {
  return `${JSON.stringify(record)}\n`;
}

export interface ParsedLog {
  /** Absent if a crash came before it was written. */
  header?: SessionHeader;
  entries: Entry[];
  /** The bytes that hold whole lines: a crash can leave part of another behind them. */
  length: number;
  spans: Spans;
}

/** Fills `log` from its bytes, which come in order and in pieces of any size. */
function createParser(
  log: ParsedLog,
  name: string,
  onEntry?: (entry: Entry) => void,
): (bytes: Buffer) => void {
  const { entries, spans } = log;
  let unfinished: Buffer[] = [];

  function add(line: Buffer): void {
    const record = parseJson<Partial<Entry> | SessionHeader>(line.toString());
    if (record?.type === "session") {
      log.header ??= record;
      if (log.header.version > LOG_VERSION) {
        throw new StemError(
          "storage",
          `${name} was written by a newer StemCode (format ${log.header.version}). Update StemCode to open it.`,
        );
      }
    } else if (typeof record?.id === "string" && typeof record.type === "string" && !spans.has(record.id)) {
      const entry = record as Entry;
      // A damaged line costs only itself: its child is joined to the entry before it.
      if (entry.parentId !== null && !spans.has(entry.parentId)) entry.parentId = entries.at(-1)?.id ?? null;
      spans.set(entry.id, [log.length, line.length]);
      entries.push(entry);
      onEntry?.(entry);
    }
    log.length += line.length + 1;
  }

  return (bytes) => {
    let start = 0;
    for (let end; (end = bytes.indexOf(NEWLINE, start)) !== -1; start = end + 1, unfinished = []) {
      const line = bytes.subarray(start, end);
      add(unfinished.length > 0 ? Buffer.concat([...unfinished, line]) : line);
    }
    unfinished.push(Buffer.from(bytes.subarray(start)));
  };
}

/** Reads a log, or the start of one. */
export function parseLog(bytes: Buffer, name: string): ParsedLog {
  const log: ParsedLog = { entries: [], length: 0, spans: new Map() };
  createParser(log, name)(bytes);
  return log;
}

/**
 * Reads an open log a piece at a time, leaving on the disk what its compactions left behind. `descriptor` is called
 * again for each entry that is read back, and throws once the file is closed.
 */
export function loadLog(descriptor: () => number, name: string): ParsedLog & { recall: Recall } {
  const log: ParsedLog = { entries: [], length: 0, spans: new Map() };
  const recall: Recall = (id) => {
    const [start, size] = log.spans.get(id)!;
    const buffer = Buffer.allocUnsafe(size);
    return JSON.parse(buffer.toString("utf8", 0, readSync(descriptor(), buffer, 0, size, start)));
  };
  const parse = createParser(log, name, createShelf(recall));
  const buffer = Buffer.allocUnsafe(CHUNK);
  for (let at = 0, size; (size = readSync(descriptor(), buffer, 0, CHUNK, at)) > 0; at += size)
    parse(buffer.subarray(0, size));
  return { ...log, recall };
}
