import type { Position } from "vscode-languageserver-protocol";
import type { PathPolicy } from "../../workspace/path-policy.ts";
import { shortenLine } from "../../workspace/shorten-line.ts";
import { type Documents, readDocument } from "./documents.ts";
import { type Diagnostic, pathOfUri } from "./replies.ts";

export const MOST_ROWS = 100;
const ROW_LENGTH = 160;
const SEVERITIES = ["error", "error", "warning", "info", "hint"];

/** A place that a server named. Without a label, its row shows the line's text. */
export interface ResultLocation {
  uri: string;
  start?: Position;
  label?: string;
}

export interface Rows {
  /** Whether the path policy lets a result in this file be shown. */
  isShown(uri: string): boolean;
  /** Its path, if its text may be read too. */
  findReadable(uri: string): string | undefined;
  /** Sorted `path:line text` rows, unless `ranked` says that their order matters. */
  format(places: ResultLocation[], ranked?: boolean): Promise<string[]>;
  /** The files that rows have come from. */
  quoted: Set<string>;
}

/** Lines as LSP counts them. */
export function splitLines(text: string): string[] {
  return text.split(/\r\n|\r|\n/);
}

export function limitRows(rows: string[], total = rows.length, most = MOST_ROWS): string[] {
  return total > most ? [...rows.slice(0, most), `[${total - most} more]`] : rows;
}

export function describeDiagnostic({ severity, code, message }: Diagnostic): string {
  const text = shortenLine(message.replace(/\s+/g, " "), 400);
  return `${SEVERITIES[severity ?? 1] ?? "info"}${code ? ` ${shortenLine(String(code), 60)}` : ""}: ${text}`;
}

export function createRows(paths: PathPolicy, documents: Documents): Rows {
  const classify = paths.classifier();
  const files = new Map<string, { name: string; path?: string } | undefined>();
  const texts = new Map<string, string[]>();
  const quoted = new Set<string>();

  function judge(uri: string): { name: string; path?: string } | undefined {
    const named = pathOfUri(uri);
    if (!named) return /^file:/i.test(uri) ? undefined : { name: shortenLine(uri, 200) };
    try {
      const path = paths.resolve(named);
      if ([named, path].map((file) => classify(file)).some(({ hidden, secret }) => hidden || secret)) return;
      // Reading outside the workspace needs approval, so such a row gives only the place.
      return { name: paths.display(path), path: classify(path).inside ? path : undefined };
    } catch {
      return undefined;
    }
  }
  const findFile = (uri: string) => (files.has(uri) ? files : files.set(uri, judge(uri))).get(uri);

  async function quote(path: string, { line, character }: Position): Promise<string> {
    if (!texts.has(path))
      texts.set(path, splitLines(documents.textOf(path) ?? (await readDocument(path)) ?? ""));
    return shortenLine(texts.get(path)?.[line] ?? "", ROW_LENGTH, character).trim();
  }

  return {
    quoted,
    isShown: (uri) => findFile(uri) !== undefined,
    findReadable: (uri) => findFile(uri)?.path,
    async format(places, ranked = false) {
      const shown = places.flatMap((place) => {
        const file = findFile(place.uri);
        return file ? { ...place, ...file, line: (place.start?.line ?? 0) + 1 } : [];
      });
      const unique = [...new Map(shown.map((row) => [`${row.name}:${row.line} ${row.label}`, row])).values()];
      if (!ranked) unique.sort((a, b) => a.name.localeCompare(b.name) || a.line - b.line);
      const rows: string[] = [];
      for (const { name, line, label, path, start } of unique.slice(0, MOST_ROWS)) {
        if (path) quoted.add(path);
        const text =
          label === undefined ? path && start && (await quote(path, start)) : shortenLine(label, 500);
        rows.push(`${name}:${line}${text ? ` ${text}` : ""}`);
      }
      return limitRows(rows, unique.length);
    },
  };
}
