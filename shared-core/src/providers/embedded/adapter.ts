import { existsSync } from "node:fs";
import { StemError } from "../../base/errors.ts";
import type { ProviderConnection } from "../connection.ts";
import type { Facts } from "../models/facts.ts";
import { readListing, saveListing } from "../models/remembered.ts";
import type { ModelSources } from "../open-model.ts";
import { ProviderError } from "../provider-error.ts";
import type { Adapter } from "../wires/wire.ts";
import { dropEngine, findEngine } from "./engine.ts";
import { hasRuntime, locateModel, locateRuntime } from "./places.ts";

/** More would cost gigabytes, and minutes of reading on a processor. */
const USUAL_WINDOW = 32_768;
const THOUGHT_TOKENS = {
  none: 0,
  minimal: 256,
  low: 1024,
  medium: 4096,
  high: 8192,
  xhigh: 16_384,
  max: Infinity,
};

/** The embedded model. Nothing is loaded until its first request. */
export function openEmbedded(
  { home, provider: settings }: ModelSources,
  { provider }: ProviderConnection,
  model: string,
): { facts: Facts; generate: Adapter } {
  const setUp = {
    runtime: locateRuntime(home),
    modelPath: locateModel(home, model),
    window: settings.contextWindow ?? USUAL_WINDOW,
  };
  if (!hasRuntime(home) || !existsSync(setUp.modelPath))
    throw new StemError("no_provider", `The embedded model is not installed. Run /onboard local ${model}`);
  const listing = readListing(home, provider, "") ?? new Map<string, Facts>();

  const generate: Adapter = async (target, request, say, signal) => {
    const engine = findEngine(setUp);
    const budget = target.effort && THOUGHT_TOKENS[target.effort];
    const thoughtTokens = budget === undefined ? undefined : Math.min(budget, target.window);
    for await (const report of engine.run({ request, thoughtTokens }, signal)) {
      if (report.type === "delta") say(report.delta.type, report.delta.text);
      if (report.type === "done") return report.reply;
      if (report.type === "loaded") {
        target.window = report.window;
        if (listing.get(model)?.window !== report.window)
          await saveListing(home, provider, "", listing.set(model, { window: report.window }));
      }
      if (report.type === "overflow") {
        const fault = `The conversation (${report.tokens} tokens) does not fit the model's window of ${report.window}.`;
        throw new ProviderError("context_overflow", `${fault} Run /compact.`, {
          kind: "window",
          limitTokens: report.window,
        });
      }
      if (report.type === "failed") {
        dropEngine(engine);
        const fault = `The embedded model failed (${report.message.replace(/\s+/g, " ").slice(0, 300)}).`;
        throw new ProviderError("provider_error", `${fault} Choose another with /models.`);
      }
    }
    throw new ProviderError("provider_error", "The embedded model gave no reply. Try again.");
  };
  return { facts: { window: listing.get(model)?.window ?? USUAL_WINDOW, images: false }, generate };
}
