// Applies git's patches in memory. `git apply` would write what a stranger's patch names, and inflate it without bound.
import { inflateSync } from "node:zlib";
import { applyPatch } from "diff";
import { unquoteGitName } from "../workspace/git/unquote.ts";
import { type GitMode, isGitMode } from "../workspace/journal/git-versions.ts";

/** One file's part of a patch. */
export interface FilePatch {
  name: string;
  /** Absent for a new file. Its `id` starts that of the blob, and is absent when only the mode changes. */
  before?: { mode?: GitMode; id?: string };
  /** Absent for a deletion. */
  after?: { mode?: GitMode; id?: string };
  /** The hunks or binary data, in latin1. */
  body: string;
  /** All of it, with its header. */
  text: string;
}

const START = "diff --git ";
const BASE_85 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";

/** Throws a reason unless this is a patch from `git diff --no-renames`. */
export function parsePatch(patch: Buffer): FilePatch[] {
  const files = new Map<string, FilePatch>();
  const text = patch.toString("latin1");
  for (const file of text ? text.split(/(?<=\n)(?=diff --git )/).map(parseFile) : []) {
    const first = files.get(file.name);
    // A file that becomes a link, or the reverse, is deleted and then made.
    if (first && (first.after || file.before)) throw new Error("it names a file twice");
    files.set(file.name, first ? { ...file, before: first.before, text: first.text + file.text } : file);
  }
  return [...files.values()];
}

function parseFile(text: string): FilePatch {
  if (!text.startsWith(START)) throw new Error("it was not made by git diff");
  const end = text.search(/(?<=\n)(@@ |GIT binary patch\n|Binary files )/);
  const [title = "", ...lines] = text.slice(START.length, end < 0 ? undefined : end).split("\n");
  const middle = (title.length - 1) / 2;
  const [old, name] = [title.slice(0, middle), title.slice(middle + 1)].map((half) =>
    unquoteGitName(half).slice(2),
  );
  if (!name || old !== name) throw new Error("it has a rename or a copy");
  const field = (start: string) => lines.find((line) => line.startsWith(start))?.slice(start.length);
  const [oldId, newId, kept] = field("index ")?.split(/\.\.| /) ?? [];
  const [created, deleted] = [field("new file mode "), field("deleted file mode ")];
  const side = (id: string | undefined, mode = kept) => {
    if (mode !== undefined && !isGitMode(mode))
      throw new Error("it has something other than files and links");
    return { mode, id };
  };
  return {
    name,
    before: created ? undefined : side(oldId, deleted ?? field("old mode ")),
    after: deleted ? undefined : side(newId, created ?? field("new mode ")),
    body: end < 0 ? "" : text.slice(end),
    text,
  };
}

/** What the patch makes of `source`, which need not be what it was made from. Undefined when it does not fit. */
export function applyFilePatch({ body }: FilePatch, source: Buffer, maxBytes: number): Buffer | undefined {
  try {
    if (body === "") return source;
    if (!body.startsWith("@@")) return applyBinary(body, source, maxBytes);
    const text = applyPatch(source.toString("latin1"), body, { autoConvertLineEndings: false });
    return text === false ? undefined : Buffer.from(text, "latin1");
  } catch {
    return undefined;
  }
}

function applyBinary(body: string, source: Buffer, maxBytes: number): Buffer {
  const [, kind = "", ...lines] = body.slice(0, body.indexOf("\n\n")).split("\n");
  const data = inflateSync(Buffer.concat(lines.map(decodeLine)), { maxOutputLength: maxBytes });
  return kind.startsWith("delta ") ? applyDelta(data, source, maxBytes) : data;
}

/** A letter for the length, then five digits for every four bytes. */
function decodeLine(line: string): Buffer {
  const bytes = Buffer.alloc(((line.length - 1) / 5) * 4);
  for (let group = 0; group * 4 < bytes.length; group++) {
    let value = 0;
    for (let at = 1; at <= 5; at++) value = value * 85 + BASE_85.indexOf(line[group * 5 + at]!);
    bytes.writeUInt32BE(value, group * 4);
  }
  return bytes.subarray(0, BASE_85.indexOf(line[0]!) - 9);
}

/** The format is in gitformat-pack(5), under "Deltified representation". */
function applyDelta(delta: Buffer, source: Buffer, maxBytes: number): Buffer {
  let at = 0;
  const readSize = (): number => {
    const byte = delta.readUInt8(at++);
    return (byte & 0x7f) + (byte & 0x80 ? readSize() * 128 : 0);
  };
  const readField = (present: number, length: number) => {
    let value = 0;
    for (let byte = 0; byte < length; byte++)
      if (present & (1 << byte)) value += delta.readUInt8(at++) * 256 ** byte;
    return value;
  };
  const [sourceSize, size] = [readSize(), readSize()];
  if (sourceSize !== source.length || size > maxBytes) throw new Error("The delta does not fit.");
  const result = Buffer.alloc(size);
  for (let filled = 0; at < delta.length;) {
    const code = delta.readUInt8(at++);
    const start = code & 0x80 ? readField(code, 4) : at;
    if (code & 0x80)
      filled += source.copy(result, filled, start, start + (readField(code >> 4, 3) || 0x10000));
    else filled += delta.copy(result, filled, start, (at += code));
  }
  return result;
}
