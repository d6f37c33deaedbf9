// A session's log as the API shows it.
import type { Trace, TranscriptItem } from "@stemcode/core/protocol/server/routes";
import { type Entry, promptText, textOf } from "@stemcode/core/sessions";

export function toTranscript(path: readonly Entry[]): TranscriptItem[] {
  return path.flatMap((entry): TranscriptItem[] => {
    switch (entry.type) {
      case "user":
        return [{ role: "user", text: promptText(entry) }];
      case "note":
        return entry.steer ? [{ role: "user", text: promptText(entry.steer) }] : [];
      case "command":
        return [
          { role: "user", text: entry.text },
          { role: "notice", text: entry.message },
        ];
      case "assistant":
        return [{ role: "assistant", text: entry.text, calls: entry.calls }];
      case "result":
        return [{ role: "tool", callId: entry.callId, status: entry.status, text: textOf(entry.content) }];
      case "notice":
        return [
          { role: "notice", text: [entry.notice.title, entry.notice.description ?? []].flat().join("\n") },
        ];
      case "ended":
        return entry.failure ? [{ role: "notice", text: entry.failure }] : [];
      default:
        return [];
    }
  });
}

const span = (from: number, to: number) => ({
  startedAt: new Date(from).toISOString(),
  durationMs: Math.max(0, to - from),
});

/** Every entry is written as its step ends, so a step starts at the time of the entry that it waited for. */
export function toTraces(path: readonly Entry[]): Trace[] {
  const traces: Trace[] = [];
  const calls = new Map<string, { tool: string; at: number }>();
  let trace: Trace | undefined;
  let previous = 0;
  for (const entry of path) {
    const { at } = entry;
    if (entry.type === "user" || entry.type === "command") {
      const text = entry.type === "user" ? promptText(entry) : entry.text;
      const tokens = { inputTokens: 0, cachedInputTokens: 0, outputTokens: 0 };
      trace = { turnId: entry.turnId, text, ...span(at, at), ...tokens, outcome: "running", steps: [] };
      traces.push(trace);
      previous = at;
    }
    if (!trace) continue;
    const step = entry.type === "nested" ? entry.step : entry;
    switch (step.type) {
      case "usage": {
        const { model, inputTokens, cachedInputTokens, outputTokens, costUsd } = step;
        const tokens = { inputTokens, cachedInputTokens, outputTokens };
        trace.steps.push({ type: "model", model, ...span(previous, at), ...tokens, costUsd });
        trace.inputTokens += inputTokens;
        trace.cachedInputTokens += cachedInputTokens;
        trace.outputTokens += outputTokens;
        break;
      }
      case "assistant":
        for (const { id, name } of step.calls) calls.set(id, { tool: name, at });
        break;
      case "call":
        calls.set(step.callId, { tool: step.name, at });
        break;
      case "started":
        calls.set(step.callId, { tool: calls.get(step.callId)?.tool ?? "", at });
        break;
      case "result": {
        const { tool = "", at: began = at } = calls.get(step.callId) ?? {};
        trace.steps.push({
          type: "tool",
          tool,
          title: step.view?.title ?? tool,
          status: step.status,
          ...span(began, at),
        });
        break;
      }
      case "approval": {
        const { title, answer, user, durationMs } = step;
        // The executor timed it.
        const began = Math.min(Math.max(at - durationMs, Date.parse(trace.startedAt)), at);
        trace.steps.push({ type: "approval", title, answer, user, ...span(began, at) });
        break;
      }
      case "notice":
        trace.steps.push({ type: "notice", title: step.notice.title, ...span(at, at) });
        break;
      default:
    }
    trace.durationMs = at - Date.parse(trace.startedAt);
    previous = at;
    if (entry.type !== "ended") continue;
    Object.assign(trace, { outcome: entry.outcome, failure: entry.failure });
    trace = undefined;
  }
  // A move in the tree can leave the end of a turn on another branch.
  for (const earlier of traces.slice(0, -1)) if (earlier.outcome === "running") earlier.outcome = "end_turn";
  return traces;
}
