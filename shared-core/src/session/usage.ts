import type { UsageTotals } from "../protocol/meta.ts";
import type { Entry } from "./entries.ts";

/** What these entries' requests came to. Pass every branch: those left behind were paid for too. */
export function sumUsage(entries: readonly Entry[], earlier?: UsageTotals): UsageTotals {
  const totals: UsageTotals = {
    requests: 0,
    inputTokens: 0,
    cachedInputTokens: 0,
    outputTokens: 0,
    ...earlier,
  };
  for (const entry of entries) {
    if (entry.type !== "usage") continue;
    totals.requests++;
    totals.inputTokens += entry.inputTokens;
    totals.cachedInputTokens += entry.cachedInputTokens;
    totals.outputTokens += entry.outputTokens;
    if (entry.costUsd !== undefined) totals.costUsd = addUsd(totals.costUsd ?? 0, entry.costUsd);
  }
  return totals;
}

/** Adds amounts without the stray last digits of binary fractions. */
export const addUsd = (a: number, b: number): number => Math.round((a + b) * 1e10) / 1e10;

/** Cents, or more digits for an amount that would otherwise read as nothing. */
export const formatUsd = (amount: number): string =>
  `$${amount > 0 && amount < 0.1 ? +amount.toPrecision(2) : amount.toFixed(2)}`;
