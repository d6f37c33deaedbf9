import * as z from "zod";
import { formatSize } from "../base/limits.ts";
import { defineTool, type RunContext, type Tool } from "./tool.ts";
import { parseUrl } from "../system/addresses.ts";
import type { Download } from "./web/download.ts";
import { downloadForCall, type WebAccess } from "./web/web-access.ts";

const MOST_BYTES = 5 * 1024 * 1024;
const ACCEPT = "text/markdown, text/html;q=0.9, */*;q=0.8";

interface Page extends Omit<Download, "body"> {
  asked: string;
  size: number;
  /** Absent for a binary body. */
  text?: string;
}

async function describe(page: Page, part: { offset: number; maxTokens?: number }): Promise<string> {
  const { text, cut, contentType, size } = page;
  if (text === undefined) {
    const facts = `${contentType || "an unknown type"}, ${cut ? "at least " : ""}${formatSize(size)}`;
    return `Not text: ${facts}. A command can save it.`;
  }
  if (!text) return "No text. If scripts draw it, use headless_browser.";
  if (part.offset >= text.length) return `The text has only ${text.length} characters.`;
  const { takePart } = await import("./web/page-text.ts");
  const shown = takePart(text, part, (next) => `; continue with offset ${next}`);
  return cut ? `${shown}\n[The page is incomplete: ${cut}.]` : shown;
}

export function createWebFetch(web: WebAccess): Tool {
  /** Later parts come from the same text as the first, even if the page has changed. */
  let latest: Page | undefined;

  async function load(url: URL, context: RunContext): Promise<Page> {
    const { readPage } = await import("./web/page-text.ts");
    const reply = await downloadForCall(web, { url, accept: ACCEPT, mostBytes: MOST_BYTES }, context);
    const { body, ...facts } = reply;
    return { ...facts, asked: url.href, size: body.length, text: await readPage(reply, context.signal) };
  }

  return defineTool({
    name: "web_fetch",
    description: "Read a web page as Markdown.",
    tag: "webfetch",
    kind: "fetch",
    schema: z.object({ url: z.string(), offset: z.int().min(0).optional() }),
    async prepare({ url: written, offset = 0 }, { maxTokens }) {
      const url = parseUrl(written);
      return {
        // Whole, since a URL can carry data away and the user is approving it.
        title: `Fetch ${url.href}`,
        effects: [web.hosts.describe(url)],
        async run(context) {
          const page = offset > 0 && latest?.asked === url.href ? latest : await load(url, context);
          latest = page;
          const failed = page.status >= 400;
          const lines = [
            failed && `HTTP ${page.status}`,
            page.url.href !== url.href && `Redirected to ${page.url.href}`,
            await describe(page, { offset, maxTokens }),
          ];
          return { content: lines.filter(Boolean).join("\n"), failed };
        },
      };
    },
  });
}
