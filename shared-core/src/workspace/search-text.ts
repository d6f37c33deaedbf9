import { basename, dirname, join, sep } from "node:path";
import { StemError } from "../base/errors.ts";
import { decodeText } from "../system/encoding.ts";
import { compileGlob } from "./glob.ts";
import type { PathPolicy } from "./path-policy.ts";
import { runRipgrep } from "./ripgrep.ts";
import { toLineFeeds } from "./text-view.ts";

export interface TextQuery {
  /** A resolved folder, or one file that the policy has already allowed. */
  path: string;
  isFile: boolean;
  query: string;
  regex?: boolean;
  caseSensitive?: boolean;
  glob?: string;
}

export interface TextMatch {
  /** As `paths.display` gives it. */
  name: string;
  line: number;
  /** The offset of the match in `text`. */
  column: number;
  text: string;
}

export const MOST_COLLECTED = 2000;
/** ripgrep reports a longer matching line without its text. */
const LONGEST_LINE = 20_000;

/** Matching lines in path order, up to `MOST_COLLECTED`. Hidden and secret files leave no trace in them. */
export async function searchText(
  paths: PathPolicy,
  search: TextQuery,
  signal: AbortSignal,
): Promise<TextMatch[]> {
  const { path, isFile, regex, caseSensitive, glob } = search;
  const query = toLineFeeds(search.query);
  const cwd = isFile ? dirname(path) : path;
  const matchesGlob = glob && !isFile ? await compileGlob(glob, paths.display(cwd)) : () => true;
  const classify = paths.classifier();
  const names = new Map<string, string | undefined>();
  const nameOf = (file: string) => {
    if (!names.has(file)) {
      const { hidden, secret } = classify(join(cwd, file));
      const shown = isFile || (!hidden && !secret && matchesGlob(file.replaceAll(sep, "/")));
      names.set(file, shown ? paths.display(join(cwd, file)) : undefined);
    }
    return names.get(file);
  };

  const found: { name: string; line: number; byte: number; bytes: Buffer }[] = [];
  const onRecord = (record: Buffer) => {
    const split = record.indexOf(0);
    const [place, line, column] =
      /^(\d+):(\d+):/.exec(record.toString("latin1", split + 1, split + 40)) ?? [];
    // Without `./`, this is the tail of a name that holds a newline.
    const name = place && record[0] === 0x2e && nameOf(record.toString("utf8", 2, split));
    if (!name) return true;
    const bytes = Buffer.from(record.subarray(split + 1 + place.length));
    return found.push({ name, line: Number(line), byte: Number(column) - 1, bytes }) < MOST_COLLECTED;
  };

  const legacy = regex ? [] : await spellInCodePages(query);
  const pattern = regex ? query : query.replace(/[\\.+*?()|[\]{}^$]/g, "\\$&");
  const fileName = /^(?:[^!{]*\/)?((?!\*\*)[\w.*-]+(?:\{\w+(?:,\w+)+\})?)$/.exec(glob ?? "")?.[1];
  const args = [
    "--with-filename",
    "--no-heading",
    "--line-number",
    "--column",
    "--crlf",
    `--max-columns=${LONGEST_LINE}`,
    caseSensitive ? "--case-sensitive" : "--ignore-case",
    ...(regex ? ["--engine=auto"] : []),
    ...(query.includes("\n") || (regex && query.includes("\\n")) ? ["--multiline"] : []),
    // A file type spares reading the other files, and unlike a glob it leaves .gitignore in force.
    ...(isFile ? ["--text"] : []),
    ...(fileName ? [`--type-add=wanted:${fileName}`, "--type=wanted"] : []),
    ...[pattern.replaceAll("\n", "\\r?\\n"), ...legacy].map((each) => `--regexp=${each}`),
    isFile ? `./${basename(path)}` : "./",
  ];
  const complaints = await runRipgrep(args, { cwd, separator: 0x0a, onRecord, signal });
  if (complaints && found.length === 0) {
    if (!regex) throw new StemError("failed", `The search failed: ${complaints}`);
    const cause = /^\s*error: .*/m.exec(complaints)?.[0].trim() ?? complaints;
    throw new StemError(
      "usage",
      `The query is not a valid regular expression (${cause}). Mend it, or leave out regex to match plain text.`,
    );
  }

  const matches: TextMatch[] = [];
  for (const { name, line, byte, bytes } of found) {
    const text = ((await decodeText(bytes)) ?? bytes.toString()).replace(/\r$/, "");
    // The same bytes mean something else in another encoding.
    const mistaken = legacy.length > 0 && !text.toLowerCase().includes(query.toLowerCase());
    if (mistaken && !text.startsWith("[Omitted long")) continue;
    const column = text.length === bytes.length ? byte : bytes.toString("utf8", 0, byte).length;
    matches.push({ name, line, column, text });
  }
  return matches.sort((a, b) => (a.name === b.name ? a.line - b.line : a.name < b.name ? -1 : 1));
}

/** Byte patterns that find a line of non-ASCII text in the commonest legacy files. */
async function spellInCodePages(query: string): Promise<string[]> {
  if (!/[^\0-\x7f]/.test(query) || query.includes("\n")) return [];
  const { default: iconv } = await import("iconv-lite");
  return ["Windows-1252", "Windows-1251", "GBK", "Shift-JIS"].flatMap((name) => {
    const bytes = iconv.encode(query, name);
    return iconv.decode(bytes, name) === query
      ? `(?-u:${bytes.toString("hex").replace(/../g, "\\x$&")})`
      : [];
  });
}
