import * as z from "zod";
import { StemError } from "../base/errors.ts";
import { countOf } from "../base/words.ts";
import type { Part } from "../protocol/executor.ts";
import { formatSize } from "../base/limits.ts";
import { estimateTokens } from "../protocol/tokens.ts";
import { explainReadError, LARGEST_BUFFER, sizeOf } from "../workspace/file-store.ts";
import { includeKeyHeader, LINE_LENGTH, numberLines } from "../workspace/shorten-line.ts";
import { streamLines } from "../workspace/stream-lines.ts";
import { splitLines } from "../workspace/text-view.ts";
import { explainMissing, locate, type FileAccess } from "./file-access.ts";
import { defineTool, type Tool } from "./tool.ts";

const PAGE_LINES = 2000;
/** Below the gate's own bound, so that every line that counts as seen reaches the model. */
const PAGE_CHARACTERS = 50_000;
/** For the remarks after a page. */
const NOTE_TOKENS = 70;
/** As base64 this is 5 MB, the smallest limit among the providers. */
const LARGEST_IMAGE = 3.75 * 1024 * 1024;
const IMAGE_SIGNATURES = {
  "image/png": /^\x89PNG\r\n/,
  "image/jpeg": /^\xff\xd8\xff/,
  "image/gif": /^GIF8[79]a/,
  "image/webp": /^RIFF[^]{4}WEBP/,
};

export function createFileRead({ paths, store, seenBy }: FileAccess): Tool {
  return defineTool({
    name: "file_read",
    description: "Read a text file (lines come numbered) or an image.",
    tag: "read",
    kind: "read",
    schema: z.object({
      path: z.string(),
      offset: z.int().min(0).optional().describe("First line, from 1"),
      limit: z.int().min(1).optional().describe("Number of lines"),
    }),
    async prepare({ offset, limit = PAGE_LINES, ...input }, { agentId, maxTokens = Infinity }) {
      const path = locate(paths, input.path);
      const name = paths.display(path);
      const wanted = offset || 1;
      const count = Math.min(limit, PAGE_LINES);

      async function read(signal: AbortSignal): Promise<string | Part[]> {
        const size = sizeOf(path) ?? 0;
        if (size > LARGEST_BUFFER) {
          const part = await streamLines(path, wanted, count, signal).catch((error) =>
            Promise.reject(explainReadError(name, error)),
          );
          return part
            ? formatPage(name, part.lines, wanted, maxTokens, part.total).text
            : describeBinary(name, size);
        }
        const { stat, bytes, document, unsaved } = await store.open(path, signal);
        if (!stat && !document) throw await explainMissing(paths, path, signal);
        if (!document) return (bytes && attachImage(name, bytes)) ?? describeBinary(name, size);

        const lines = splitLines(document.text);
        const first = includeKeyHeader(lines, wanted);
        const page = formatPage(
          name,
          lines.slice(first - 1, wanted - 1 + count),
          first,
          maxTokens,
          lines.length,
        );
        seenBy(agentId).noteRead(path, document.text, { first, last: page.lastWhole, total: lines.length });
        return unsaved
          ? `${page.text}\n[From the editor, with unsaved changes that commands do not see.]`
          : page.text;
      }

      return {
        title: `Read ${name}${wanted > 1 ? ` from line ${wanted}` : ""}`,
        effects: [{ kind: "read", path }],
        locations: [wanted > 1 ? { path, line: wanted } : { path }],
        run: async ({ signal }) => ({ content: await read(signal) }),
      };
    },
  });
}

/** As many of the lines as fit a page, and the number of the last one before any that was shortened. */
function formatPage(
  name: string,
  lines: string[],
  first: number,
  maxTokens: number,
  total?: number,
): { text: string; lastWhole: number } {
  if (total === 0) return { text: `${name} is empty.`, lastWhole: 0 };
  if (total !== undefined && first > total) {
    throw new StemError("usage", `${name} has ${countOf(total, "line")}. Use an offset from 1 to ${total}.`);
  }
  let room = PAGE_CHARACTERS;
  const page = lines.filter((line) => (room -= Math.min(line.length, LINE_LENGTH) + 8) >= 0);
  const fitting = PAGE_CHARACTERS - room < maxTokens - NOTE_TOKENS ? page : fitLines(page, maxTokens);
  // A line that is too long for its share is still shown, cut by the gate, and does not count as seen.
  const shown = fitting.length > 0 ? fitting : page.slice(0, 1);
  const last = first + shown.length - 1;
  const long = shown.findIndex((line) => line.length > LINE_LENGTH);
  const text = [numberLines(shown, first)];
  if (long !== -1)
    text.push(
      `[Lines over ${LINE_LENGTH} characters are cut at […]. text_search shows the text around a match.]`,
    );
  if (last !== total)
    text.push(`[Lines ${first}-${last}${total ? ` of ${total}` : ""}. Continue with offset ${last + 1}.]`);
  return { text: text.join("\n"), lastWhole: first - 1 + (long === -1 ? fitting.length : long) };
}

function fitLines(lines: string[], maxTokens: number): string[] {
  // Placeholders for secrets can be longer than what they replace.
  let room = maxTokens * 0.95 - NOTE_TOKENS;
  return lines.filter((line) => (room -= estimateTokens(line.slice(0, LINE_LENGTH)) + 5) >= 0);
}

function attachImage(name: string, bytes: Buffer): Part[] | undefined {
  const head = bytes.toString("latin1", 0, 12);
  const mimeType = Object.entries(IMAGE_SIGNATURES).find(([, signature]) => signature.test(head))?.[0];
  if (!mimeType) return undefined;
  const size = formatSize(bytes.length);
  if (bytes.length > LARGEST_IMAGE) {
    throw new StemError(
      "too_large",
      `${name} is an image of ${size}, and the limit is ${formatSize(LARGEST_IMAGE)}. Read a smaller copy.`,
    );
  }
  return [
    { type: "text", text: `${name} (${mimeType}, ${size})` },
    { type: "image", mimeType, data: bytes.toString("base64") },
  ];
}

function describeBinary(name: string, size: number): string {
  return `${name} is a binary file of ${formatSize(size)}, which cannot be shown as text.`;
}
