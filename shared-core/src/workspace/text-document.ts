import { countShared } from "../base/count-shared.ts";
import { StemError } from "../base/errors.ts";
import { detectEncoding, UTF8, type Encoding } from "../system/encoding.ts";
import { CARRIAGE_RETURNS, createView, toLineFeeds } from "./text-view.ts";

/** A text file as bytes, as decoded text, and as text with line feeds. Edits are made on `text` and spliced into `bytes`. */
export interface TextDocument {
  bytes: Buffer;
  encoding: Encoding;
  /** Decoded, with its own line endings and without a byte-order mark. */
  raw: string;
  /** What the model sees: every line ends in a line feed. */
  text: string;
}

/** Replaces a range of a document's `text`. The new text has line feeds. */
export interface Edit {
  start: number;
  end: number;
  text: string;
}

const DIFF_TIMEOUT_MS = 3000;

/** Undefined for a binary file. */
export async function decodeDocument(bytes: Buffer): Promise<TextDocument | undefined> {
  const encoding = await detectEncoding(bytes);
  return encoding && assemble(bytes, encoding, encoding.decode(bytes.subarray(encoding.bomLength)));
}

/** A UTF-8 document with exactly this content. */
export function createDocument(content: string): TextDocument {
  const bomLength = content.startsWith("\uFEFF") ? 3 : 0;
  return assemble(Buffer.from(content), { ...UTF8, bomLength }, content.slice(bomLength && 1));
}

function assemble(bytes: Buffer, encoding: Encoding, raw: string): TextDocument {
  // Only in a file with no line feed at all does a carriage return end a line.
  return { bytes, encoding, raw, text: raw.includes("\n") ? toLineFeeds(raw) : raw.replaceAll("\r", "\n") };
}

/** Applies edits, which are in order and do not overlap. No byte outside them changes. */
export async function applyEdits(document: TextDocument, edits: Edit[], name: string): Promise<TextDocument> {
  const { bytes, encoding, raw, text } = document;
  const lossless = encoding.encode(raw).equals(bytes.subarray(encoding.bomLength));
  const mixed = raw !== text && /(?<!\r)\n|\r\r\n/.test(raw);
  const view = createView(raw, CARRIAGE_RETURNS);
  const findEnding = createEndingFinder(document);
  const parts = [bytes.subarray(0, encoding.bomLength)];
  let result = "";
  let rawAt = 0;
  let byteAt = encoding.bomLength;

  const advance = (offset: number) => {
    const passed = raw.slice(rawAt, view.toSource(offset));
    const from = byteAt;
    rawAt += passed.length;
    byteAt += measure(passed, bytes.subarray(from), encoding);
    return { passed, bytes: bytes.subarray(from, byteAt) };
  };

  for (const whole of edits) {
    // Lines that an edit merely repeats would not be written back the same, so they are cut out of it.
    for (const piece of mixed || !lossless ? await splitByLines(text, whole) : [whole]) {
      const ending = findEnding(piece);
      const edit = narrow(text, piece);
      const kept = advance(edit.start);
      const removed = advance(edit.end);
      if (!lossless && edit.text.includes("\uFFFD") && removed.passed.includes("\uFFFD")) {
        throw new StemError(
          "refused",
          `${name} has bytes that are not valid ${encoding.name}, shown as \uFFFD, and this edit would destroy them. Edit the text on each side of them separately.`,
        );
      }
      const added = edit.text.replaceAll("\n", ending);
      parts.push(kept.bytes, encodeExactly(added, encoding, name));
      result += kept.passed + added;
    }
  }
  result += raw.slice(rawAt);
  const spliced = Buffer.concat([...parts, bytes.subarray(byteAt)]);
  if (encoding.decode(spliced.subarray(encoding.bomLength)) !== result) {
    throw new StemError(
      "refused",
      `This edit of ${name} would join or split a ${encoding.name} character. Replace whole lines instead.`,
    );
  }
  return assemble(spliced, encoding, result);
}

/** Gives the ending for an edit's new lines: that of the line it starts in, or the line above an insertion. */
function createEndingFinder({ raw, text }: TextDocument): (edit: Edit) => string {
  if (raw === text) return () => "\n";
  if (!raw.includes("\n")) return () => "\r";
  const view = createView(raw, CARRIAGE_RETURNS);
  const last = text.lastIndexOf("\n");
  let newline = -1;
  let ending = "\n";
  return ({ start, end }) => {
    const from = Math.min(last, start === end ? Math.max(0, start - 1) : start);
    if (from > newline) {
      newline = text.indexOf("\n", from);
      ending = raw.slice(view.toSource(newline), view.toSource(newline + 1));
    }
    return ending;
  };
}

/** The edit without the characters at either end that it leaves as they are. */
function narrow(text: string, edit: Edit): Edit {
  const old = text.slice(edit.start, edit.end);
  let { head, tail } = countShared(old, edit.text);
  if (/[\ud800-\udbff]/.test(old.charAt(head - 1))) head--;
  if (/[\udc00-\udfff]/.test(old.charAt(old.length - tail))) tail--;
  return {
    start: edit.start + head,
    end: edit.end - tail,
    text: edit.text.slice(head, edit.text.length - tail),
  };
}

async function splitByLines(text: string, edit: Edit): Promise<Edit[]> {
  const old = text.slice(edit.start, edit.end);
  if (!old.includes("\n") || !edit.text.includes("\n")) return [edit];
  const { diffLines } = await import("diff");
  const changes = diffLines(old, edit.text, { timeout: DIFF_TIMEOUT_MS });
  if (!changes) return [edit];
  const pieces: Edit[] = [];
  let at = edit.start;
  for (const { added, removed, value } of changes) {
    if (added || removed) {
      if (pieces.at(-1)?.end !== at) pieces.push({ start: at, end: at, text: "" });
      const piece = pieces.at(-1)!;
      if (added) piece.text += value;
      else piece.end += value.length;
    }
    if (!added) at += value.length;
  }
  return pieces;
}

/** How many of these bytes decoded to `text`. */
function measure(text: string, bytes: Buffer, encoding: Encoding): number {
  const encoded = encoding.encode(text);
  if (encoded.equals(bytes.subarray(0, encoded.length))) return encoded.length;
  // Somewhere is an invalid sequence, or a character with two encodings. Halving finds it.
  const middle = (text.length >> 1) + (text.codePointAt((text.length >> 1) - 1)! > 0xffff ? 1 : 0);
  if (middle > 0 && middle < text.length) {
    const first = measure(text.slice(0, middle), bytes, encoding);
    return first + measure(text.slice(middle), bytes.subarray(first), encoding);
  }
  const ahead = encoding.decode(bytes.subarray(0, 8));
  const endsAt = (width: number) =>
    encoding.decode(bytes.subarray(0, width)) === text &&
    text + encoding.decode(bytes.subarray(width, 8)) === ahead;
  return [1, 2, 3, 4].find(endsAt) ?? 1;
}

function encodeExactly(text: string, encoding: Encoding, name: string): Buffer {
  const fits = (part: string) => encoding.decode(encoding.encode(part)) === part;
  if (fits(text)) return encoding.encode(text);
  const misfit = Array.from(text).find((character) => !fits(character));
  throw new StemError(
    "refused",
    `${name} is stored as ${encoding.name}, which cannot hold ${JSON.stringify(misfit)}. Use an escape sequence or another character.`,
  );
}
