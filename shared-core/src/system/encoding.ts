import { isUtf8 } from "node:buffer";

/** How a file's text is stored. */
export interface Encoding {
  name: string;
  /** The length of the byte-order mark, which `decode` and `encode` know nothing of. */
  bomLength: number;
  decode(bytes: Buffer): string;
  encode(text: string): Buffer;
}

export const UTF8: Encoding = {
  name: "UTF-8",
  bomLength: 0,
  decode: (bytes) => bytes.toString(),
  encode: (text) => Buffer.from(text),
};

const UTF16LE: Encoding = {
  name: "UTF-16LE",
  bomLength: 0,
  decode: (bytes) => bytes.toString("utf16le"),
  encode: (text) => Buffer.from(text, "utf16le"),
};

const UTF16BE: Encoding = {
  name: "UTF-16BE",
  bomLength: 0,
  decode: (bytes) => UTF16LE.decode(Buffer.from(bytes.subarray(0, bytes.length & ~1)).swap16()),
  encode: (text) => UTF16LE.encode(text).swap16(),
};

const MARKS: [Buffer, Encoding][] = [UTF8, UTF16LE, UTF16BE].map((encoding) => {
  const mark = encoding.encode("\uFEFF");
  return [mark, { ...encoding, bomLength: mark.length }];
});

/** As in git, a NUL this near the start makes a file binary. */
const SNIFFED_BYTES = 8000;
const CONTROL = /[\0-\x08\x0e-\x19\x1c-\x1f]/g;

/** The encoding of a file, given all of it or whole lines from its start. Undefined for a binary file. */
export async function detectEncoding(bytes: Buffer): Promise<Encoding | undefined> {
  const head = bytes.subarray(0, SNIFFED_BYTES);
  const marked = MARKS.find(([mark]) => mark.equals(head.subarray(0, mark.length)))?.[1];
  if (marked) return marked.decode(head).includes("\0") ? undefined : marked;
  if (head.includes(0)) {
    // Without a mark, UTF-16 shows as mostly ASCII, with no control characters, in one of the byte orders.
    return [UTF16LE, UTF16BE].find((encoding) => {
      const text = encoding.decode(head);
      return bytes.length % 2 === 0 && !text.match(CONTROL) && count(text, /[\t-~]/g) > text.length / 2;
    });
  }
  if (isUtf8(bytes)) return UTF8;
  if (count(head.toString("latin1"), CONTROL) > head.length / 20) return undefined;
  return (await import("./code-pages.ts")).guessCodePage(bytes) ?? UTF8;
}

/** The text of a file in any supported encoding, without its byte-order mark. Undefined for a binary file. */
export async function decodeText(bytes: Uint8Array): Promise<string | undefined> {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  const encoding = await detectEncoding(buffer);
  return encoding?.decode(buffer.subarray(encoding.bomLength));
}

function count(text: string, pattern: RegExp): number {
  return text.match(pattern)?.length ?? 0;
}
