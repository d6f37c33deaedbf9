import { readPrompt } from "../../system/assets.ts";
import { codeOf } from "../../base/errors.ts";
import { boundTokens, estimateTokens } from "../../protocol/tokens.ts";
import type { ModelRequest } from "../../providers/model.ts";
import type { Entry } from "../../session/entries.ts";
import { textPart, toMessages } from "../../session/messages.ts";
import { requestReply } from "../request-reply.ts";
import type { Run } from "../run.ts";
import { listEvents, writeDigest } from "./digest.ts";
import { estimateRequest } from "./measure.ts";

export type Compactor = Pick<
  Run,
  "conversation" | "executor" | "frontend" | "emit" | "model" | "agentId" | "signal"
>;

const MOST_CHUNKS = 6;
const PRUNED_CHARACTERS = 1_500;

export interface SummaryJob {
  /** The context to summarise, as the model last saw it. */
  head: readonly Entry[];
  /** The last summary, and the entries that came after it. */
  earlier: string;
  fresh: readonly Entry[];
  /** The longest summary and the largest request, in estimated tokens. */
  tokens: number;
  ceiling: number;
  /** What the user asked the summary to dwell on. */
  focus?: string;
}

function instruct({ tokens, focus }: SummaryJob): string {
  const words = String(Math.max(20, Math.round(tokens / 25) * 10));
  return readPrompt("summarize").replace("WORDS", words) + (focus ? `\n\nThe user adds: ${focus}` : "");
}

/** The reply's text, or nothing if the model did something else. One that runs on is cut short. */
async function write(compactor: Compactor, request: ModelRequest, tokens: number): Promise<string> {
  const enough = new AbortController();
  let text = "";
  try {
    const reply = await requestReply(
      { ...compactor, signal: AbortSignal.any([compactor.signal, enough.signal]) },
      request,
      (delta) => {
        if (delta.type === "text") text += delta.text;
        if (text.length > tokens * 8) enough.abort();
      },
      () => (text = ""),
    );
    text = reply.calls.length === 0 && reply.finish !== "refusal" ? reply.text : "";
  } catch (error) {
    if (compactor.signal.aborted || !enough.signal.aborted) throw error;
  }
  return boundTokens(text.trim(), tokens, "");
}

/** Asks at the end of the conversation itself, which the provider has in its cache. */
async function summarizeInPlace(compactor: Compactor, job: SummaryJob): Promise<string> {
  const { system = "", tools = [] } = compactor.conversation.last("prefix") ?? {};
  const question: Entry = { type: "note", text: instruct(job), id: "", parentId: null, at: 0 };
  const request = { system, tools, messages: toMessages([...job.head, question]) };
  if (estimateRequest(request) + job.tokens > job.ceiling) return "";
  return write(compactor, request, job.tokens).catch((error: unknown) => {
    if (codeOf(error) !== "context_overflow") throw error;
    return "";
  });
}

/** Reads a pruned transcript a part at a time, handing the summary on. */
async function summarizeInChunks(compactor: Compactor, job: SummaryJob): Promise<string> {
  const size = Math.min(job.ceiling, compactor.model.contextWindow) / 2;
  const chunks: { events: string[]; tokens: number; from: number }[] = [];
  for (const [from, step] of listSteps(job.fresh)) {
    const event = boundTokens(listEvents(step, PRUNED_CHARACTERS).join("\n"), size, "");
    const tokens = estimateTokens(event);
    const last = chunks.at(-1);
    if (last && last.tokens + tokens <= size)
      Object.assign(last, { events: [...last.events, event], tokens: last.tokens + tokens });
    else chunks.push({ events: [event], tokens, from });
  }
  const read = chunks.slice(-MOST_CHUNKS);
  let summary =
    read.length < chunks.length
      ? writeDigest(job.earlier, job.fresh.slice(0, read[0]?.from), job.tokens)
      : job.earlier;
  for (const { events } of read) {
    const text = [
      summary && `<summary>\n${summary}\n</summary>`,
      `<transcript>\n${events.join("\n")}\n</transcript>`,
      instruct(job),
    ];
    const messages = [{ role: "user" as const, content: textPart(text.filter(Boolean).join("\n\n")) }];
    summary = await write(compactor, { system: readPrompt("summarizer"), tools: [], messages }, job.tokens);
    if (!summary) break;
  }
  return summary;
}

/** Each message with what follows it, such as its results, by the index at which it starts. */
function listSteps(entries: readonly Entry[]): [number, Entry[]][] {
  const starts = entries.flatMap(({ type }, index) =>
    index === 0 || type === "user" || type === "assistant" ? index : [],
  );
  return starts.map((from, index) => [from, entries.slice(from, starts[index + 1])]);
}

/** The model's summary. It rejects if the model gives none. */
export async function summarize(compactor: Compactor, job: SummaryJob): Promise<string> {
  const summary = (await summarizeInPlace(compactor, job)) || (await summarizeInChunks(compactor, job));
  if (!summary) throw new Error("It wrote none.");
  return summary;
}
