// `/ls` and `/read`.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { extname, resolve } from "node:path";
import { countOf } from "@stemcode/core/client/text/format";
import { unquote } from "@stemcode/core/protocol/parse-command";
import { StemError } from "@stemcode/core/base/errors";
import { formatSize } from "@stemcode/core/base/limits";
import { decodeText } from "@stemcode/core/system/encoding";
import type { TerminalUi } from "./ui-types.ts";
import { createHighlighter } from "./render/highlight.ts";
import { blue, bold, clean, dim, oneLine, pad, widthOf } from "./text.ts";

const MOST_ENTRIES = 1000;
const LARGEST_FILE = 1024 * 1024;

function locate(argument: string, root: string) {
  const name = unquote(argument.replace(/^@/, ""));
  const path = resolve(root, name.replace(/^~(?=$|[\\/])/, homedir));
  const stat = statSync(path, { throwIfNoEntry: false });
  if (!stat) throw new StemError("usage", `There is no ${name}. Tab completes a path.`);
  return { name: name || ".", path, stat };
}

export function listFolder(argument: string, ui: TerminalUi): void {
  const { root, width } = ui.layout;
  const { name, path, stat } = locate(argument, root);
  if (!stat.isDirectory()) throw new StemError("usage", `${name} is not a folder. /read shows a file.`);
  const entries = readdirSync(path, { withFileTypes: true }).sort(
    (a, b) => Number(b.isDirectory()) - Number(a.isDirectory()) || a.name.localeCompare(b.name),
  );
  const names = entries
    .slice(0, MOST_ENTRIES)
    .map((entry) => (entry.isDirectory() ? blue(`${oneLine(entry.name)}/`) : oneLine(entry.name)));
  const column = Math.max(0, ...names.map(widthOf)) + 2;
  const height = Math.ceil(names.length / Math.max(1, Math.floor((width - 2) / column)));
  const rows = Array.from({ length: height }, (_, row) => {
    const cells = names.filter((_, index) => index % height === row).map((cell) => pad(cell, column));
    return `  ${cells.join("")}`.trimEnd();
  });
  const count = countOf(entries.length, "entry", "entries");
  const note = entries.length > MOST_ENTRIES ? `the first ${MOST_ENTRIES} of ${count}` : count;
  ui.print([`${bold(oneLine(name))} ${dim(note)}`, ...rows]);
}

export async function showFile(argument: string, ui: TerminalUi): Promise<void> {
  if (!argument) throw new StemError("usage", "Use /read PATH. Tab completes a path.");
  const { name, path, stat } = locate(argument, ui.layout.root);
  if (!stat.isFile()) throw new StemError("usage", `${name} is not a file. /ls lists a folder.`);
  if (stat.size > LARGEST_FILE) {
    const sizes = `${formatSize(stat.size)}, and /read shows up to ${formatSize(LARGEST_FILE)}`;
    throw new StemError("too_large", `${name} is ${sizes}. Open it in an editor.`);
  }
  const text = await decodeText(readFileSync(path));
  if (text === undefined) throw new StemError("usage", `${name} is not text.`);
  const lines = createHighlighter(extname(path).slice(1))(clean(text).replace(/\n$/, "").split("\n"));
  const digits = String(lines.length).length;
  const rows = lines.map((line, index) => `  ${dim(String(index + 1).padStart(digits))}  ${line}`);
  ui.print([bold(oneLine(name))].concat(rows));
}
