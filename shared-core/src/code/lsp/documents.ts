import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { orUndefined } from "../../base/fallible.ts";
import { decodeText } from "../../system/encoding.ts";
import { sizeOf } from "../../workspace/file-store.ts";
import { stampFile, type TrackedChange } from "../file-tracker.ts";
import { extensionOf, findLanguage } from "../languages.ts";
import type { LspConnection } from "./connection.ts";
import { type Diagnostic, pathOfUri, REPLIES } from "./replies.ts";

/** Servers choke on larger files, which are nearly always generated. */
export const LARGEST_DOCUMENT = 2 * 1024 * 1024;
const MOST_OPEN = 30;
/** A server that gives no version may send syntax errors first and type errors a moment later. */
const SETTLE_MS = 400;
const CHANGE_TYPES = { created: 1, changed: 2, deleted: 3 };

interface Document {
  text: string;
  version: number;
  /** The file on the disk when `text` was set. */
  stamp?: string;
  /** The value of `clock` when the server was last sent this text. */
  sentAt: number;
  published?: Diagnostic[];
}

/** The files that a server has open, kept in step with the disk. Paths are absolute. */
export interface Documents {
  /** Opens a file with this text, or changes it to this text. */
  set(path: string, text: string): void;
  textOf(path: string): string | undefined;
  /** The latest used first. */
  list(): string[];
  /** Tells the server what has changed on the disk. */
  sync(changes: TrackedChange[]): Promise<void>;
  /** Waits for the diagnostics of an open file's current text. A server may never send any. */
  diagnose(path: string, signal: AbortSignal): Promise<Diagnostic[]>;
}

export const uriOf = (path: string): string => pathToFileURL(path).href;

/** The text of a file that is small enough for a server. */
export async function readDocument(path: string): Promise<string | undefined> {
  const bytes = orUndefined(() => (sizeOf(path) ?? Infinity) <= LARGEST_DOCUMENT && readFileSync(path));
  return bytes ? decodeText(bytes) : undefined;
}

export function createDocuments(connection: LspConnection, root: string): Documents {
  const open = new Map<string, Document>();
  /** Counts every change to any file, and serves as each file's version number. */
  let clock = 0;
  let changedAt = 0;
  let hasVersions = false;

  connection.onPublish(({ uri, version, diagnostics }) => {
    const document = open.get(pathOfUri(uri) ?? "");
    hasVersions ||= Boolean(version);
    if (document && (!hasVersions || version === document.version)) document.published = diagnostics;
  });

  function close(path: string): void {
    if (open.delete(path)) connection.notify("textDocument/didClose", { textDocument: { uri: uriOf(path) } });
  }

  function set(path: string, text: string): void {
    const known = open.get(path);
    const stamp = stampFile(path);
    open.delete(path);
    if (known?.text === text) return void open.set(path, Object.assign(known, { stamp }));
    const version = ++clock;
    const textDocument = { uri: uriOf(path), version };
    open.set(path, { text, version, stamp, sentAt: version });
    if (known) {
      changedAt = version;
      connection.notify("textDocument/didChange", { textDocument, contentChanges: [{ text }] });
      connection.notify("textDocument/didSave", { textDocument: { uri: textDocument.uri } });
      return;
    }
    const languageId = connection.definition.languageId ?? findLanguage(path) ?? extensionOf(path).slice(1);
    connection.notify("textDocument/didOpen", { textDocument: { ...textDocument, languageId, text } });
    for (const oldest of [...open.keys()].slice(0, -MOST_OPEN)) close(oldest);
  }

  return {
    set,
    textOf: (path) => open.get(path)?.text,
    list: () => [...open.keys()].reverse(),
    async sync(changes) {
      for (const [path] of [...open].filter(([file, { stamp }]) => stampFile(file) !== stamp)) {
        const text = await readDocument(path);
        if (text === undefined) close(path);
        else set(path, text);
      }
      const events = changes.map(({ name, type }) => ({ path: join(root, name), type: CHANGE_TYPES[type] }));
      if (events.length === 0) return;
      if (events.some(({ path }) => !open.has(path))) changedAt = ++clock;
      connection.notify("workspace/didChangeWatchedFiles", {
        changes: events.map(({ path, type }) => ({ uri: uriOf(path), type })),
      });
    },
    async diagnose(path, signal) {
      const known = open.get(path);
      // Another file has changed since this one's report, and a server is silent when the report stays the same.
      if (known && known.sentAt < changedAt && !connection.pullsDiagnostics()) {
        close(path);
        set(path, known.text);
      }
      await connection.until(
        () => connection.pullsDiagnostics() || Boolean(open.get(path)?.published),
        signal,
      );
      if (connection.pullsDiagnostics()) {
        const params = { textDocument: { uri: uriOf(path) } };
        return (await connection.request("textDocument/diagnostic", params, REPLIES.report, signal)).items;
      }
      if (!hasVersions) await sleep(SETTLE_MS, undefined, { signal });
      return open.get(path)?.published ?? [];
    },
  };
}
