import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { within } from "../../base/deadline.ts";
import { orUndefined } from "../../base/fallible.ts";
import { locateAsset } from "../../system/assets.ts";
import { estimateTokens } from "../../protocol/tokens.ts";
import { decodeText } from "../../system/encoding.ts";
import type { Download } from "./download.ts";

const PART_LENGTH = 20_000;
const CONVERSION_MS = 20_000;

/** Takes linear time, whatever the page. */
export function stripTags(html: string): string {
  const entities: Record<string, string> = {
    lt: "<",
    gt: ">",
    quot: '"',
    amp: "&",
    nbsp: " ",
    "#x27": "'",
    "#39": "'",
  };
  return html
    .replace(/<(script|style)\b.*?(<\/\1|$)/gis, "<")
    .replace(/<[^<>]*>/g, (tag) => (/^<\/?(strong|b|em)>/.test(tag) ? "" : " "))
    .replace(/&(#?\w{2,4});/g, (whole, name: string) => entities[name] ?? whole)
    .replace(/\s+/g, " ")
    .trim();
}

async function toMarkdown(html: string, url: URL, signal: AbortSignal): Promise<string> {
  const worker = new Worker(locateAsset("html-worker.js"), {
    workerData: { html, url: url.href },
    resourceLimits: { maxOldGenerationSizeMb: 512 },
    execArgv: [],
  });
  const result = await within(CONVERSION_MS, signal, () => once(worker, "message"))
    .catch(() => signal.throwIfAborted())
    .finally(() => worker.terminate());
  return result ? String(result[0]) : stripTags(html);
}

async function decode({ body, contentType, cut }: Download): Promise<string | undefined> {
  const head = body.subarray(0, 2048).toString("latin1");
  const label = /charset=["']?([\w-]+)/i.exec(
    `${contentType} ${/<meta[^>]*charset[^>]*/i.exec(head)?.[0]}`,
  )?.[1];
  // A cut inside a character would make UTF-8 look like something else.
  const whole = cut ? body.subarray(0, body.findLastIndex((byte) => byte < 0x80) + 1 || undefined) : body;
  const guessed = head.startsWith("%PDF-") ? undefined : await decodeText(whole);
  if (guessed === undefined || !label) return guessed;
  return orUndefined(() => new TextDecoder(label).decode(whole)) ?? guessed;
}

/** HTML as Markdown, other text as it is. Undefined for a binary body. */
export async function readPage(page: Download, signal: AbortSignal): Promise<string | undefined> {
  const text = await decode(page);
  if (text === undefined) return undefined;
  const isHtml = page.contentType
    ? page.contentType.includes("html")
    : /^\s*<(!doctype html|html)/i.test(text);
  return isHtml ? toMarkdown(text, page.url, signal) : text;
}

/** The part of a long text from `offset`. It ends between words, so that no secret is cut in two. */
export function takePart(
  text: string,
  { offset = 0, maxTokens = Infinity }: { offset?: number; maxTokens?: number },
  describeRest: (next: number) => string,
): string {
  const most = text.slice(offset, offset + PART_LENGTH);
  const length = Math.ceil(most.length * Math.min(1, (maxTokens * 0.8) / estimateTokens(most)));
  const part = text.slice(offset, offset + length);
  if (offset + length >= text.length) return part;
  const breaks = ["\n", " ", ",", '"'].map((mark) => part.lastIndexOf(mark) + 1);
  const end = breaks.find((at) => at > length / 2) ?? part.replace(/[\ud800-\udbff]$/, "").length;
  return `${part.slice(0, end)}\n[${text.length - offset - end} more characters${describeRest(offset + end)}]`;
}
