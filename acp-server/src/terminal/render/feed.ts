import { countOf } from "@stemcode/core/client/text/format";
import { leadingText } from "@stemcode/core/protocol/parse-command";
import { isActive, type Item } from "@stemcode/core/protocol/transcript-items";
import type { Transcript } from "@stemcode/core/protocol/transcript";
import type { Phase } from "../chat.ts";
import { clean, dim, italic, oneLine, rule, wrap } from "../text.ts";
import { type Layout, renderCall } from "./call.ts";
import { renderItem, renderPlan } from "./items.ts";
import { MarkdownStream } from "./markdown.ts";

const REPLAYED_ITEMS = 200;
const LIVE = { items: 12, planSteps: 5, thoughtRows: 3 };

/** Goes through a transcript once, handing out rows as they become final. Its work does not grow with the transcript. */
export class Feed {
  /** Calls whose diff was printed for their approval. */
  readonly shownDiffs = new Set<string>();
  /** The turns whose prompts stay on the screen by themselves, as where the user types plain lines. */
  typed?: ReadonlySet<string | undefined>;
  readonly #transcript: Transcript;
  /** The command that opened this session, which is already on the screen. */
  readonly #echoed?: string;
  #next: number;
  #heading: string[] = [];
  #message?: { stream: MarkdownStream; taken: number; started: boolean };
  #planIndex?: number;
  /** One-line tool rows follow each other without a gap. */
  #afterToolRow = false;

  constructor(transcript: Transcript, width: number, echoed?: string) {
    this.#transcript = transcript;
    this.#echoed = echoed;
    this.#next = Math.max(0, transcript.items.length - REPLAYED_ITEMS);
    const command = transcript.items.findLast(
      (item) => echoed && item.type === "user" && item.turnId === echoed,
    );
    const isReprint = command?.type === "user" && /^\/(rewind|tree)\b/i.test(leadingText(command.content));
    const title = isReprint ? "The conversation as it now stands" : (transcript.title ?? "New session");
    if (transcript.title ?? echoed) this.#heading = ["", rule(width, oneLine(title))];
    if (this.#next > 0)
      this.#heading.push(dim(`  … ${countOf(this.#next, "earlier item")} · /export has them all`));
  }

  /** The rows that have become final. When the agent is `asking`, that includes the end of what it said. */
  take(layout: Layout, phase: Phase): string[] {
    const running = phase !== "idle";
    const { items } = this.#transcript;
    const parts = [this.#heading.splice(0)];
    for (let item; (item = items[this.#next]); this.#next++) {
      const growing = running && item === items.at(-1);
      if (item.type === "message" && growing && phase === "holding") return parts.flat();
      if (item.type === "message")
        parts.push(this.#takeText(item.text, layout, !growing || phase === "asking"));
      if (isOpen(item, growing)) return parts.flat();
      this.#message = undefined;
      if (item.type === "user") parts.push(this.#takePlan(layout));
      if (item.type === "plan") this.#planIndex = item.index;
      if (item.type !== "message") parts.push(this.#takeItem(item, layout));
    }
    if (!running) parts.push(this.#takePlan(layout));
    return parts.flat();
  }

  /** The rows of what is still changing. */
  peek(layout: Layout, mark: string): string[] {
    const { items, plan } = this.#transcript;
    const open = items.slice(Math.max(this.#next, items.length - LIVE.items));
    const rows = open.flatMap((item, position) => {
      if (item.index === this.#next && this.#message) {
        const text = this.#message.stream.peek(layout.width - 2).map((row) => `  ${row}`);
        return this.#message.started || text.length === 0 ? text : ["", ...text];
      }
      const own =
        item.type === "thought" ? peekThought(item.text, layout.width) : renderItem(item, layout, mark);
      const tight = item.type === "call" && (position > 0 || this.#afterToolRow);
      return tight || own.length === 0 ? own : ["", ...own];
    });
    return this.#planIndex === undefined
      ? rows
      : [...rows, "", ...renderPlan(plan, layout.width, LIVE.planSteps)];
  }

  #takeText(text: string, { width }: Layout, last: boolean): string[] {
    const message = (this.#message ??= { stream: new MarkdownStream(), taken: 0, started: false });
    if (!last && message.taken === text.length) return [];
    const rows = message.stream
      .add(text.slice(message.taken), width - 2, { last })
      .map((row) => row && `  ${row}`);
    const gap = rows.length > 0 && !message.started ? [""] : [];
    message.taken = text.length;
    message.started ||= rows.length > 0;
    if (message.started) this.#afterToolRow = false;
    return gap.concat(rows);
  }

  #takeItem(item: Item, layout: Layout): string[] {
    if (
      item.type === "user" &&
      (this.typed?.has(item.turnId) || (this.#echoed && item.turnId === this.#echoed))
    )
      return [];
    const diffsShown = item.type === "call" && this.shownDiffs.delete(item.call.id);
    const rows = diffsShown ? renderCall(item.call, layout, "", { diffsShown }) : renderItem(item, layout);
    if (rows.length === 0) return [];
    const tight = item.type === "call" && this.#afterToolRow;
    this.#afterToolRow = item.type === "call" && rows.length === 1;
    return tight ? rows : [""].concat(rows);
  }

  /** A plan changes all through its turn, so it is printed as it ended. */
  #takePlan({ width }: Layout): string[] {
    const item = this.#transcript.items[this.#planIndex ?? -1];
    this.#planIndex = undefined;
    if (item?.type !== "plan") return [];
    this.#afterToolRow = false;
    return ["", ...renderPlan(item.entries, width)];
  }
}

function isOpen(item: Item, growing: boolean): boolean {
  if (item.type === "call") return isActive(item.call);
  if (item.type === "compaction") return item.status === "in_progress";
  return growing && (item.type === "message" || item.type === "thought");
}

function peekThought(text: string, width: number): string[] {
  const recent = text.slice(text.lastIndexOf("\n", text.length - width * LIVE.thoughtRows) + 1).slice(-4000);
  const rows = wrap(clean(recent.trim()), width, "  ").filter((row) => row.trim());
  return rows.slice(-LIVE.thoughtRows).map((row) => dim(italic(row)));
}
