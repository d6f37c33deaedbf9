import { appendFileSync, closeSync, openSync, readSync, statSync } from "node:fs";
import { join } from "node:path";
import { applyBrokenLine, applyRecord, createHistory } from "./history.ts";
import { LOG_FORMAT, type LogRecord, relocate } from "./log-format.ts";
import { type ObjectStore, openObjectStore } from "./object-store.ts";
import { LOG_FILE, makePrivateFolder, PRIVATE_FILE } from "./storage.ts";
import type { History } from "./turns.ts";

/** One session's append-only record of changes. Any process may append to it. */
export interface SessionLog {
  folder: string;
  store: ObjectStore;
  /** Up to date with the disk. */
  read(): History;
  append(record: LogRecord): void;
}

/** `formerRoots` are where the workspace has been before. Only format 1 needs them, since it does not say. */
export function openSessionLog(folder: string, root: string, formerRoots: string[] = []): SessionLog {
  const file = join(folder, LOG_FILE);
  const start = (inode?: number) => ({
    inode,
    offset: 0,
    format: undefined as { version: number; root: string } | undefined,
    history: createHistory(),
  });
  let known = start();

  function applyLine(line: string): void {
    try {
      const record = JSON.parse(line) as LogRecord;
      if (record.type === "format") known.format = record;
      if (known.format && known.format.version > LOG_FORMAT) known.history.damaged = true;
      else {
        relocate(record, known.format ? [known.format.root] : formerRoots, root);
        applyRecord(known.history, record);
      }
    } catch {
      applyBrokenLine(known.history, line);
    }
  }

  function read(): History {
    const stat = statSync(file, { throwIfNoEntry: false });
    // Another process may have pruned it.
    if (stat?.ino !== known.inode || (stat?.size ?? 0) < known.offset) known = start(stat?.ino);
    if (!stat || stat.size === known.offset) return known.history;
    const bytes = Buffer.alloc(stat.size - known.offset);
    const descriptor = openSync(file, "r");
    try {
      readSync(descriptor, bytes, 0, bytes.length, known.offset);
    } finally {
      closeSync(descriptor);
    }
    const whole = bytes.lastIndexOf("\n") + 1;
    for (const line of bytes.toString("utf8", 0, whole).split("\n")) if (line) applyLine(line);
    known.offset += whole;
    // It is read again next time, in case another process is still writing it.
    if (whole < bytes.length) applyBrokenLine(known.history, bytes.toString("utf8", whole));
    return known.history;
  }

  return {
    folder,
    store: openObjectStore(folder),
    read,
    append(record) {
      makePrivateFolder(folder);
      read();
      const isCurrent = known.format?.version === LOG_FORMAT && known.format.root === root;
      const records = isCurrent ? [record] : [{ type: "format", version: LOG_FORMAT, root }, record];
      // The first line break ends whatever a crash left unfinished.
      appendFileSync(file, `\n${records.map((each) => JSON.stringify(each)).join("\n")}\n`, {
        mode: PRIVATE_FILE,
        flush: record.type === "revert",
      });
    },
  };
}
