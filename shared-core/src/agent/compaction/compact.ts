import { codeOf, messageOf } from "../../base/errors.ts";
import { boundTokens, estimateTokens } from "../../protocol/tokens.ts";
import { newEntryId } from "../../session/conversation.ts";
import type { CompactionBody, Entry } from "../../session/entries.ts";
import { compactionUpdate, usageUpdates } from "../updates.ts";
import { describeChanges, describePlan, quoteApprovedPlan, quoteUser } from "./carry.ts";
import { writeDigest } from "./digest.ts";
import { estimateContext, estimateEntries, findThresholds, measureContext } from "./measure.ts";
import { type Split, splitConversation } from "./split.ts";
import { type Compactor, summarize, type SummaryJob } from "./summarize.ts";

/** Shares of the room that is left once the recent steps have theirs. */
const SHARES = { user: 0.3, lastMessage: 0.6, summary: 0.2, approvedPlan: 0.4, plan: 0.15, files: 0.1 };
const MOST = { user: 20_000, summary: 4_000 };

/** The turn's next request would fail the same way, so a digest would lose detail for nothing. */
const ENDS_THE_TURN = ["provider_auth", "provider_unreachable", "budget_exceeded"];

export interface CompactOptions {
  /** Between turns: how many of them stay whole. Absent in the middle of one. */
  turnsKept?: number;
  focus?: string;
  /** The provider refused the conversation, so it is at least as large as the window. */
  overflowed?: boolean;
}

/** A compaction that lacks only its summary. */
export interface Draft {
  body: CompactionBody;
  job: SummaryJob;
  split: Split;
  /** Real tokens for each estimated one. */
  scale: number;
}

function isWork(entry: Entry): boolean {
  return entry.type === "assistant" || entry.type === "user" || (entry.type === "note" && !entry.topic);
}

function sizeWith({ conversation }: Compactor, body: CompactionBody, scale: number): number {
  const entry: Entry = { ...body, id: "", parentId: null, at: 0 };
  return Math.round(estimateContext([...conversation.path, entry]) * scale);
}

/** Decides what stays. Undefined if there is nothing to summarise. */
export async function draftCompaction(
  compactor: Compactor,
  options: CompactOptions,
): Promise<Draft | undefined> {
  const { conversation, executor, model } = compactor;
  const { path } = conversation;
  const tokensBefore = Math.max(measureContext(path), options.overflowed ? model.contextWindow : 0);
  // Hidden reasoning and unusual tokenizers make the real count higher than the estimate.
  const scale = Math.min(3, Math.max(1, tokensBefore / estimateContext(path)));
  const { limit, ceiling } = findThresholds(model);
  const split = splitConversation(path, { limit: limit / scale, turnsKept: options.turnsKept });
  const { head, history, standing, request, recent } = split;
  const earlier = conversation.last("compaction");
  const fresh = head.slice(head.findLastIndex(({ id }) => id === earlier?.id) + 1);
  // With no work to summarise, outdated instructions can still go, and what was kept for a larger window can be cut down.
  if (!fresh.some(isWork) && tokensBefore <= limit) return undefined;

  const room = Math.max(
    split.room - estimateEntries([...recent, ...(request ? [request] : [])]),
    split.room / 5,
  );
  const working = !request && !recent.some(({ type }) => type === "user");
  const quoted = history.filter((entry) => entry !== request);
  const said = quoteUser(
    quoted,
    Math.min(room * SHARES.user, MOST.user),
    working ? room * SHARES.lastMessage : 0,
  );
  const facts = [
    quoteApprovedPlan(path, recent, room * SHARES.approvedPlan),
    describePlan(path, room * SHARES.plan),
    describeChanges(await executor.listChanges({}), conversation.header.cwd, room * SHARES.files),
    said.shortened > 0 &&
      `To fit the window, ${said.shortened} of the user's messages had to be shortened or left out.`,
  ].filter((fact) => typeof fact === "string");
  const body: CompactionBody = {
    type: "compaction",
    said: said.text,
    summary: "",
    facts,
    keptIds: [...standing, ...(request ? [request] : [])].map(({ id }) => id),
    keptFrom: recent[0]?.id ?? null,
    tokensBefore,
    tokensAfter: 0,
  };
  const tokens = Math.floor(
    Math.min(Math.max(room - estimateTokens(said.text), room / 2) * SHARES.summary, MOST.summary),
  );
  const job = {
    head,
    earlier: earlier?.summary ?? "",
    fresh,
    tokens,
    ceiling: ceiling / scale,
    focus: options.focus,
  };
  return { body: { ...body, tokensAfter: sizeWith(compactor, body, scale) }, job, split, scale };
}

async function writeSummary(compactor: Compactor, job: SummaryJob, betweenTurns: boolean): Promise<string> {
  if (!job.fresh.some(isWork)) return boundTokens(job.earlier, job.tokens, "");
  try {
    return await summarize(compactor, job);
  } catch (error) {
    if (compactor.signal.aborted || (!betweenTurns && ENDS_THE_TURN.includes(codeOf(error) ?? "")))
      throw error;
    compactor.frontend.notify({
      severity: "warning",
      title: "The model gave no summary, so a list of the latest steps stands in for one.",
      description: messageOf(error),
    });
    return writeDigest(job.earlier, job.fresh, job.tokens);
  }
}

/** Replaces the older part of the model's context with a summary. The log loses nothing. */
export async function compact(
  compactor: Compactor,
  draft: Draft,
  options: CompactOptions,
): Promise<CompactionBody> {
  const { conversation, executor, emit, signal } = compactor;
  const compactionId = newEntryId();
  emit({ sessionUpdate: "compaction_update", compactionId, status: "in_progress" });
  try {
    const summarized = {
      ...draft.body,
      summary: await writeSummary(compactor, draft.job, options.turnsKept !== undefined),
    };
    const body = { ...summarized, tokensAfter: sizeWith(compactor, summarized, draft.scale) };
    // Otherwise the model could rewrite a whole file from its memory of a summary.
    const stillRead = draft.split.recent.flatMap((entry) =>
      entry.type === "result" && entry.status === "done" && entry.view?.kind === "read"
        ? (entry.view.locations ?? [])
        : [],
    );
    await executor.forgetReads({
      agentId: compactor.agentId,
      exceptPaths: stillRead.map(({ path }) => path),
    });
    await conversation.append(body, compactionId);
    [compactionUpdate(compactionId, body), ...usageUpdates(conversation)].forEach(emit);
    return body;
  } catch (error) {
    const status = signal.aborted ? "cancelled" : "failed";
    emit({
      sessionUpdate: "compaction_update",
      compactionId,
      status,
      ...(!signal.aborted && { error: messageOf(error) }),
    });
    throw error;
  }
}
