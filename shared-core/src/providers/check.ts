import { readPrompt } from "../system/assets.ts";
import { textPart } from "../session/messages.ts";
import type { Model } from "./model.ts";

/** With a tool, so that a model or server that cannot take tools fails here and not in the first task. */
const TOOL = {
  name: "report",
  description: "Report a problem.",
  parameters: { type: "object", properties: { problem: { type: "string" } } },
};

/** Makes one small real request. It rejects with the provider's fault and its cure. */
export async function checkModel(model: Model, signal: AbortSignal): Promise<{ elapsedMs: number }> {
  const started = performance.now();
  const answered = new AbortController();
  const messages = [{ role: "user" as const, content: textPart("Are you there?") }];
  const request = { system: readPrompt("check"), tools: [TOOL], messages };
  try {
    // The first token shows that the model works, so the request stops there.
    await model.generate(request, () => answered.abort(), AbortSignal.any([signal, answered.signal]));
  } catch (error) {
    if (signal.aborted || !answered.signal.aborted) throw error;
  }
  return { elapsedMs: Math.round(performance.now() - started) };
}
