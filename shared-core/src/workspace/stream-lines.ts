import { open } from "node:fs/promises";
import { decodeText, detectEncoding } from "../system/encoding.ts";
import { LINE_LENGTH } from "./shorten-line.ts";
import { splitLines, toLineFeeds } from "./text-view.ts";

const CHUNK_BYTES = 1024 * 1024;
/** Enough bytes of a line to fill what is shown of it, in any encoding. */
const KEPT_LENGTH = LINE_LENGTH * 5;

/**
 * Up to `count` lines from line `first` of a file of any size, in constant memory. Very long lines lose their
 * end. `total` is known only when the end of the file was reached. Undefined for a binary file.
 */
export async function streamLines(
  path: string,
  first: number,
  count: number,
  signal: AbortSignal,
): Promise<{ lines: string[]; total?: number } | undefined> {
  const file = await open(path);
  try {
    const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
    const read = async (at: number) =>
      chunk.subarray(0, (await file.read(chunk, 0, CHUNK_BYTES, at)).bytesRead);
    const encoding = await detectEncoding(await read(0));
    if (!encoding) return undefined;
    // In every other encoding the byte 0x0A is always a line feed, so only the wanted lines need decoding.
    const wide = encoding.name.startsWith("UTF-16");
    let position = encoding.bomLength;
    let number = 1;
    let pending = "";
    let kept = "";
    let total: number | undefined;

    while (number < first + count) {
      signal.throwIfAborted();
      const bytes = await read(position);
      if (bytes.length === 0) {
        if (number >= first) kept += pending;
        total = pending ? number : number - 1;
        break;
      }
      position += bytes.length;
      const text = wide ? encoding.decode(bytes) : bytes.toString("latin1");
      for (let at = 0; at < text.length && number < first + count;) {
        const newline = text.indexOf("\n", at);
        const end = newline === -1 ? text.length : newline;
        if (number >= first || newline === -1)
          pending += text.slice(at, Math.min(end, at + KEPT_LENGTH - pending.length));
        if (newline === -1) break;
        if (number++ >= first) kept += `${pending}\n`;
        pending = "";
        at = end + 1;
      }
    }
    if (!wide) {
      const bytes = Buffer.from(kept, "latin1");
      // A start in plain ASCII says nothing of the code page further on.
      kept = (encoding.name === "UTF-8" && (await decodeText(bytes))) || encoding.decode(bytes);
    }
    return { lines: splitLines(toLineFeeds(kept)), total };
  } finally {
    await file.close();
  }
}
