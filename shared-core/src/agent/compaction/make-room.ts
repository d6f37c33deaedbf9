import { StemError } from "../../base/errors.ts";
import { formatTokens } from "../../protocol/tokens.ts";
import type { ProviderError } from "../../providers/provider-error.ts";
import { selectContext } from "../../session/context.ts";
import type { Entry } from "../../session/entries.ts";
import { brief } from "../briefing.ts";
import { findProfile, listProfiles } from "../profiles.ts";
import type { Run } from "../run.ts";
import { compact, draftCompaction } from "./compact.ts";
import { estimateEntry, estimatePrefix, findThresholds, measureContext } from "./measure.ts";
import { listStanding } from "./split.ts";

/** Names the largest part of what no compaction can remove. */
function explainMisfit({ conversation, model }: Run, refusal?: ProviderError): StemError {
  const context = selectContext(conversation.path);
  const last = context.findLast(({ type }) => type === "user" || type === "assistant");
  const part = (name: string, entry: Entry, cure: string) => ({ name, tokens: estimateEntry(entry), cure });
  const [largest] = [
    {
      name: "the system prompt with its tools",
      tokens: estimatePrefix(conversation.last("prefix")),
      cure: "Turn off some tools",
    },
    ...listStanding(context).map((note) => part(note.topic.replace(/^\w+:/, ""), note, "Shorten it")),
    ...(last?.type === "user"
      ? [part("your message", last, "Put the long part in a file and name the file")]
      : []),
  ].toSorted((a, b) => b.tokens - a.tokens);
  const size = `${formatTokens(model.contextWindow)} tokens`;
  const [bound, other] =
    refusal?.kind === "rate_cap"
      ? [`this account's allowance of ${size} a minute, so waiting cannot help`, "raise the account's tier"]
      : [
          `the window of ${model.id} (${size})`,
          "use a model with a larger window (Application.Provider.contextWindow corrects the figure)",
        ];
  return new StemError(
    "context_overflow",
    `The request does not fit ${bound}. Its largest part is ${largest!.name}, at about ${formatTokens(largest!.tokens)} tokens. ${largest!.cure}, or ${other}.`,
  );
}

function announce({ frontend, model }: Run, { kind }: ProviderError): void {
  const size = formatTokens(model.contextWindow);
  frontend.notify({
    severity: "warning",
    title:
      kind === "rate_cap"
        ? `This account may send only ${size} tokens a minute, so requests are kept below that. A higher tier allows more.`
        : `The request was too long for ${model.id}, so requests are kept below ${size} tokens.`,
  });
}

/**
 * Compacts a conversation that has outgrown its limit, or that the provider has refused, and throws if the next
 * request still cannot fit.
 */
export async function makeRoom(run: Run, refusal?: ProviderError): Promise<void> {
  const { conversation, executor, model } = run;
  if (refusal) announce(run, refusal);
  const prefix = conversation.last("prefix");
  // The rules come from the disk as they are now, and a window that proved small gets the compact prompt.
  const description = await executor.describe({}, run.signal);
  await brief(run, description, findProfile(listProfiles(description.profiles), run.limits().profile));
  const { limit, ceiling } = findThresholds(model);
  const trimmed = conversation.last("prefix") !== prefix;
  const used = measureContext(conversation.path);
  if (trimmed && used <= limit) return;

  const overflowed = refusal !== undefined && !trimmed;
  const mustShrink = overflowed || used > ceiling;
  const draft = await draftCompaction(run, { overflowed });
  const least = draft?.body.tokensAfter ?? Infinity;
  // Without a real gain, a conversation that is mostly instructions would be compacted at every step.
  const gain = draft ? draft.body.tokensBefore - least - draft.job.tokens * draft.scale : 0;
  if (draft && least <= ceiling && gain >= (mustShrink ? 0 : model.contextWindow / 10))
    await compact(run, draft, {});
  else if (mustShrink) throw explainMisfit(run, refusal);
}
