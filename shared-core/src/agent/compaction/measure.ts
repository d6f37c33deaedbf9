import { estimateParts, estimateTokens } from "../../protocol/tokens.ts";
import type { Model, ModelRequest } from "../../providers/model.ts";
import { selectContext } from "../../session/context.ts";
import type { Entry, Reply } from "../../session/entries.ts";

/** What a chat template adds around each message. */
const FRAME = 6;

/** Past `limit` a conversation is compacted. Past `ceiling` no room is left for a reply. */
export function findThresholds({ contextWindow }: Pick<Model, "contextWindow">): {
  limit: number;
  ceiling: number;
} {
  return {
    limit: contextWindow - Math.min(contextWindow / 4, 32_000),
    ceiling: contextWindow - Math.min(contextWindow / 16, 4_000),
  };
}

export function estimateReply({ text, thought, calls }: Pick<Reply, "text" | "thought" | "calls">): number {
  const texts = [text, thought, ...calls.flatMap((call) => [call.id, call.name, call.arguments])];
  return texts.reduce((sum, said) => sum + estimateTokens(said), FRAME * (1 + calls.length));
}

export function estimatePrefix({ system = "", tools = [] }: Partial<ModelRequest> = {}): number {
  const declared = tools.map(({ name, description, parameters }) => ({ name, description, parameters }));
  return estimateTokens(system) + estimateTokens(JSON.stringify(declared)) + FRAME * tools.length;
}

export function estimateRequest(request: ModelRequest): number {
  return request.messages.reduce(
    (sum, message) =>
      sum + (message.role === "assistant" ? estimateReply(message) : FRAME + estimateParts(message.content)),
    estimatePrefix(request),
  );
}

export function estimateEntry(entry: Entry): number {
  switch (entry.type) {
    case "user":
    case "result":
      return FRAME + estimateParts(entry.content);
    case "note":
      return FRAME + estimateTokens(entry.text) + estimateParts(entry.steer?.images ?? []);
    case "assistant":
      return estimateReply(entry);
    default:
      return 0;
  }
}

export const estimateEntries = (entries: readonly Entry[]): number =>
  entries.reduce((sum, entry) => sum + estimateEntry(entry), 0);

/** A branch's next request by estimate alone. */
export function estimateContext(path: readonly Entry[]): number {
  return (
    estimatePrefix(path.findLast((entry) => entry.type === "prefix")) + estimateEntries(selectContext(path))
  );
}

/** The size of a branch's next request: the provider's last count, and an estimate of only what came after. */
export function measureContext(path: readonly Entry[]): number {
  const at = path.findLastIndex(
    (entry) =>
      entry.type === "prefix" ||
      entry.type === "compaction" ||
      (entry.type === "assistant" && Boolean(entry.usage?.inputTokens)),
  );
  const known = path[at];
  if (known?.type === "compaction") return known.tokensAfter + estimateEntries(path.slice(at + 1));
  if (known?.type !== "assistant" || !known.usage) return estimateContext(path);
  return known.usage.inputTokens + known.usage.outputTokens + estimateEntries(path.slice(at + 1));
}

/** How many tokens the results of one reply's calls may come to. */
export function budgetResults(model: Model, path: readonly Entry[]): number {
  const free = findThresholds(model).limit - measureContext(path);
  return Math.floor(Math.min(model.contextWindow / 2, Math.max(model.contextWindow / 5, free * 0.75)));
}
