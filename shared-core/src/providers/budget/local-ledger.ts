import * as z from "zod";
import { readUserFile } from "../../system/read-text.ts";
import { parseSettings, updateSettingsFile } from "../../config/settings-file.ts";
import { checkAgainst } from "../../config/settings-layer.ts";
import { StemError } from "../../base/errors.ts";
import { whileLocked } from "../../system/lock.ts";
import { addUsd } from "../../session/usage.ts";
import type { Pricing } from "../model.ts";
import type { Ledger } from "./budget.ts";

const COUNTS = ["inputTokens", "cachedInputTokens", "outputTokens"] as const;

const amount = z.number().min(0);
const fileSchema = z.object({
  version: z.literal(1).default(1),
  monthlyBudgetUsd: amount.optional(),
  alertThresholdPercent: amount.max(100).default(80),
  spentUsd: amount.default(0),
  pricing: z
    .object({
      inputUsdPerMillionTokens: amount.default(0),
      cachedInputUsdPerMillionTokens: amount.optional(),
      outputUsdPerMillionTokens: amount.default(0),
    })
    .prefault({}),
  usage: z
    .object({
      inputTokens: amount.default(0),
      cachedInputTokens: amount.default(0),
      outputTokens: amount.default(0),
    })
    .prefault({}),
  updatedAtUtc: z
    .string()
    .refine((text) => !Number.isNaN(Date.parse(text)), "expected a date such as 2026-01-31T12:00:00Z")
    .optional(),
});

type BudgetFile = z.infer<typeof fileSchema>;

const monthOf = (time: string | number) => new Date(time).toISOString().slice(0, 7);

/** The file as it stands this month. An earlier month's spending no longer counts. */
function readBudgetFile(path: string, text = readUserFile(path)): BudgetFile {
  const { values } = checkAgainst(
    fileSchema,
    path,
    text === undefined ? {} : parseSettings(text, path),
    (fault) => {
      // A misspelt limit must not read as no limit.
      if (fault.includes("Did you mean"))
        throw new StemError("invalid_settings", `${path}: ${fault.replace(" is ignored", "")}`);
    },
  );
  const file = fileSchema.parse(values);
  const isPast = file.updatedAtUtc && monthOf(file.updatedAtUtc) < monthOf(Date.now());
  return isPast ? { ...file, spentUsd: 0, usage: fileSchema.parse({}).usage } : file;
}

function toPricing({ pricing }: BudgetFile): Pricing | undefined {
  const { inputUsdPerMillionTokens: input, cachedInputUsdPerMillionTokens: cached = input } = pricing;
  return input || pricing.outputUsdPerMillionTokens
    ? { ...pricing, cachedInputUsdPerMillionTokens: cached }
    : undefined;
}

/** A budget in the file at `path`. Spending is written to `tally`, which is another file if that one must not change. */
export function openLocalLedger(path: string, tally = path): Ledger {
  let pricing: Pricing | undefined;
  async function read() {
    const text = readUserFile(path);
    if (text === undefined)
      throw new StemError(
        "invalid_settings",
        `The budget file ${path} is missing. Run /budget local to create it, or /budget off.`,
      );
    const file = readBudgetFile(path, text);
    pricing = toPricing(file);
    return {
      monthlyBudgetUsd: file.monthlyBudgetUsd ?? null,
      alertThresholdPercent: file.alertThresholdPercent,
      spentUsd: addUsd(file.spentUsd, tally === path ? 0 : readBudgetFile(tally).spentUsd),
    };
  }
  return {
    name: path,
    cure: `Raise monthlyBudgetUsd in ${path}, or run /budget off.`,
    setsPrices: false,
    get pricing() {
      return pricing;
    },
    read,
    async add(usage, costUsd) {
      await whileLocked(tally, () => {
        const file = readBudgetFile(tally);
        return updateSettingsFile(tally, [
          [["spentUsd"], addUsd(file.spentUsd, costUsd)],
          [["usage"], Object.fromEntries(COUNTS.map((key) => [key, file.usage[key] + usage[key]]))],
          [["updatedAtUtc"], new Date().toISOString()],
        ]);
      });
      return read();
    },
  };
}
