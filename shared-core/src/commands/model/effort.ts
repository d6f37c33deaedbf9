import { type ProviderSettings, REASONING_EFFORTS } from "../../config/settings-schema.ts";
import { StemError } from "../../base/errors.ts";
import type { AgentCommandResult, SessionControl } from "../command.ts";
import type { AgentRun } from "../define.ts";
import { saveSettings } from "./save.ts";

type Effort = Pick<ProviderSettings, "thinking" | "reasoning">;

/** What is asked for and, where it differs, what this model makes of it. */
export async function describeEffort(control: SessionControl): Promise<string> {
  const { thinking, reasoning } = control.provider();
  if (!thinking && !reasoning) return "Thinking is left to the provider.";
  const wanted = thinking === "off" ? "none" : (reasoning ?? "medium");
  const asked = wanted === "none" ? "Thinking is off." : `Thinking is on, with ${wanted} effort.`;
  const model = await control.session.openModel().catch(() => undefined);
  if (!model || model.effort === wanted) return asked;
  return `${asked} ${model.id} ${model.effort ? `has no such level, and gets ${model.effort}` : "does not think, and ignores this"}.`;
}

async function read<Value extends string>(
  { argument, control, signal }: { argument: string; control: SessionControl; signal: AbortSignal },
  message: string,
  values: readonly Value[],
  current: Value | undefined,
): Promise<Value | "default" | undefined> {
  const allowed = [...values, "default" as const];
  const options = allowed.map((value) => ({
    value,
    label: value === "default" ? "the provider's default" : value,
  }));
  const [text] = argument
    ? [argument.toLowerCase()]
    : ((await control.session.frontend.ask({ message, options, default: current ?? "default" }, signal)) ??
      []);
  if (text === undefined || text === "show") return undefined;
  const value = allowed.find((candidate) => candidate === text);
  if (!value)
    throw new StemError("usage", `"${argument}" is not a choice here. Choose from ${allowed.join(", ")}.`);
  return value;
}

/** The two settings are always written together, since either can turn thinking off. */
async function apply(control: SessionControl, effort: Effort | undefined): Promise<AgentCommandResult> {
  if (!effort) return { message: await describeEffort(control) };
  await control.choose({ thinking: effort.thinking ?? "default", reasoning: effort.reasoning ?? "default" });
  const caveat = await saveSettings(control, { thinking: effort.thinking, reasoning: effort.reasoning });
  return { message: (await describeEffort(control)) + caveat };
}

export const setThinking: AgentRun = async (argument, control, signal) => {
  const { thinking, reasoning } = control.provider();
  const message = "Should the model think before it answers?";
  const value = await read({ argument, control, signal }, message, ["on", "off"], thinking);
  if (value === "default") return apply(control, {});
  return apply(
    control,
    value && { thinking: value, reasoning: value === "on" && reasoning === "none" ? "medium" : reasoning },
  );
};

export const setReasoning: AgentRun = async (argument, control, signal) => {
  const message = "How hard should the model think?";
  const value = await read(
    { argument, control, signal },
    message,
    REASONING_EFFORTS,
    control.provider().reasoning,
  );
  if (value === "default") return apply(control, {});
  return apply(control, value && { thinking: value === "none" ? "off" : "on", reasoning: value });
};
