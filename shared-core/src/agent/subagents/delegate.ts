// The three ways to a subagent: agent_delegate, agent_orchestrate, and the user's `@name`.
import { countOf } from "../../base/words.ts";
import type { CallResult, CallView, Profile, TurnStart } from "../../protocol/executor.ts";
import { markdownContent } from "../../protocol/markdown.ts";
import { makeVisible } from "../../base/visible-text.ts";
import { newEntryId } from "../../session/conversation.ts";
import type { NestedStep } from "../../session/entries.ts";
import { textOf, textPart } from "../../session/messages.ts";
import type { Outcome } from "../loop.ts";
import { chunkUpdate, nestedUpdates, progressUpdate } from "../updates.ts";
import { overlaps } from "./overlap.ts";
import { type Assignment, runSubagent } from "./run-subagent.ts";
import { findSubagent, narrowLimits, type Team } from "./team.ts";

const TITLE_CHARACTERS = 80;

interface Task {
  agent: string;
  task: string;
  paths?: string[];
}

/** An assignment with what the gate and the user are told of it. */
type Job = Assignment & { tool: string; task: string; isFromUser?: boolean };

function createJob({ description }: Team, tool: string, { agent, task, paths }: Task, callId: string): Job {
  const profile = findSubagent(description.profiles, agent);
  // Models send an empty list for "not set".
  return { tool, task, callId, profile, paths: paths?.length ? paths : undefined, content: textPart(task) };
}

function viewOf({ profile, task }: Job): CallView {
  const letters = Array.from(task.slice(0, 1_000).replace(/\s+/g, " ").trim());
  const summary =
    letters.slice(0, TITLE_CHARACTERS).join("") + (letters.length > TITLE_CHARACTERS ? "…" : "");
  return {
    title: makeVisible(`${profile.name}: ${summary}`),
    kind: "other",
    content: [markdownContent(makeVisible(task))],
  };
}

/** Runs work under `agentOrchestrationTimeoutSeconds`. */
async function inTime(
  team: Team,
  signal: AbortSignal,
  work: (signal: AbortSignal) => Promise<CallResult>,
): Promise<CallResult> {
  const seconds = team.description.delegationTimeoutSeconds;
  if (!seconds) return work(signal);
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), seconds * 1000);
  const result = await work(AbortSignal.any([signal, late.signal])).finally(() => clearTimeout(timer));
  if (!late.signal.aborted || signal.aborted || result.status === "done") return result;
  const note = textPart(`[Stopped after ${seconds} s by the setting agentOrchestrationTimeoutSeconds.]`);
  return { ...result, status: "failed", content: [...result.content, ...note] };
}

async function runJob(team: Team, job: Job, signal: AbortSignal): Promise<CallResult> {
  const { turnId, agentId, executor, emit, limits, steering } = team.parent;
  const { callId, tool, profile, task, paths } = job;
  const request = {
    turnId,
    callId,
    name: tool,
    arguments: { agent: profile.name, task, paths },
    agentId,
    limits: limits(),
  };
  const view = viewOf(job);
  emit(progressUpdate(callId, { type: "prepared", view }));
  // A steer holds back a task of the model's that still waits for approval.
  const steered = new AbortController();
  const stopWatching = job.isFromUser ? undefined : steering.onUnread(() => steered.abort());
  let result = await executor.beginDelegation({ request, view }, AbortSignal.any([signal, steered.signal]));
  stopWatching?.();
  if (!result) {
    emit(progressUpdate(callId, { type: "started" }));
    result = await executor.endDelegation({ request, result: await runSubagent(team, job, signal) }, signal);
  }
  return { ...result, view: { ...view, content: [markdownContent(makeVisible(textOf(result.content)))] } };
}

/** Shows and logs a task that has no call of the model's to stand under. */
async function record({ parent }: Team, step: NestedStep, parentCallId?: string): Promise<void> {
  await parent.conversation.append({ type: "nested", parentCallId, step });
  nestedUpdates(step, parentCallId).forEach(parent.emit);
}

const startOf = (job: Job): NestedStep => ({
  type: "call",
  callId: job.callId,
  name: "agent_delegate",
  title: viewOf(job).title,
});
const endOf = ({ callId }: Job, { status, view }: CallResult): NestedStep => ({
  type: "result",
  callId,
  status,
  view,
});

export function delegate(team: Team, task: Task, callId: string, signal: AbortSignal): Promise<CallResult> {
  const job = createJob(team, "agent_delegate", task, callId);
  return inTime(team, signal, (until) => runJob(team, job, until));
}

/** Runs tasks together, except that each waits for the earlier ones that share its paths, if either can edit. */
export async function orchestrate(
  team: Team,
  tasks: Task[],
  callId: string,
  signal: AbortSignal,
): Promise<CallResult> {
  const { parent, description } = team;
  const jobs = tasks.map((task, index) =>
    createJob(team, "agent_orchestrate", task, `${callId}.${index + 1}`),
  );
  const edits = ({ profile }: Job) => narrowLimits(parent.limits(), profile).editMode === "allowEdits";
  const conflict = (a: Job, b: Job) => (edits(a) || edits(b)) && overlaps(a.paths, b.paths, description.root);
  const view: CallView = {
    title: countOf(jobs.length, "subagent task"),
    kind: "other",
  };
  parent.emit(progressUpdate(callId, { type: "prepared", view }));
  parent.emit(progressUpdate(callId, { type: "started" }));
  for (const job of jobs) await record(team, startOf(job), callId);

  return inTime(team, signal, async (until) => {
    // A rejection ends the turn, and so every task.
    const rejected = new AbortController();
    const stop = AbortSignal.any([until, rejected.signal]);
    const running = new Map<Job, Promise<CallResult>>();
    async function start(job: Job, earlier: Promise<CallResult>[]): Promise<CallResult> {
      await Promise.allSettled(earlier);
      const result: CallResult = stop.aborted
        ? { status: "not_started", content: textPart("Not started.") }
        : await runJob(team, job, stop);
      if (result.endsTurn) rejected.abort();
      await record(team, endOf(job, result), callId);
      return result;
    }
    for (const job of jobs)
      running.set(
        job,
        start(
          job,
          [...running].flatMap(([other, result]) => (conflict(job, other) ? [result] : [])),
        ),
      );
    await Promise.allSettled(running.values());
    const results = await Promise.all(running.values());

    const reports = results.map(
      ({ status, content }, index) =>
        `Task ${index + 1} (${jobs[index]?.profile.name}): ${status.replace("_", " ")}\n${textOf(content)}`,
    );
    const failed = results.filter((result) => result.status !== "done").length;
    // Each task has its own row and report, so one that failed does not fail the others.
    const isDone = failed === 0 || (failed < jobs.length && !stop.aborted);
    const status = isDone ? "done" : signal.aborted ? "interrupted" : "failed";
    const title = isDone && failed > 0 ? `${view.title}, ${failed} failed` : view.title;
    return {
      status,
      content: textPart(reports.join("\n\n")),
      view: { ...view, title },
      endsTurn: rejected.signal.aborted,
    };
  });
}

/** A turn that the user addressed to a subagent. Its report is the answer, which later turns can build on. */
export async function answerBySubagent(team: Team, profile: Profile, start: TurnStart): Promise<Outcome> {
  const { conversation, model, emit, signal } = team.parent;
  const dropName = (text: string) => text.replace(/^\s*@\S+\s*/, "");
  const task = dropName(
    start.prompt.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n"),
  );
  const job: Job = {
    ...createJob(team, "agent_delegate", { agent: profile.name, task }, `task_${newEntryId()}`),
    content: start.content.map((part, index) =>
      index === 0 && part.type === "text" ? { ...part, text: dropName(part.text) } : part,
    ),
    instructions: start.instructions,
    isFromUser: true,
  };
  await record(team, startOf(job));
  const result = await inTime(team, signal, (until) => runJob(team, job, until));
  await record(team, endOf(job, { ...result, view: viewOf(job) }));
  if (signal.aborted) return { stopReason: "cancelled" };
  const text = textOf(result.content);
  if (result.endsTurn) return { stopReason: "end_turn", rejected: true };
  if (result.status !== "done") return { stopReason: "end_turn", failure: text };
  const id = newEntryId();
  await conversation.append(
    {
      type: "assistant",
      text,
      thought: "",
      calls: [],
      finish: "stop",
      provider: model.provider,
      model: profile.model ?? model.id,
    },
    id,
  );
  emit(chunkUpdate(id, { type: "text", text }));
  return { stopReason: "end_turn" };
}
