import { basename, dirname, join } from "node:path";
import { readCredential } from "../../config/credentials.ts";
import { hashName } from "../../system/home.ts";
import type { Ledger } from "../../providers/budget/budget.ts";
import { openCloudLedger } from "../../providers/budget/cloud-ledger.ts";
import { openLocalLedger } from "../../providers/budget/local-ledger.ts";
import { type BudgetSource, credentialFor } from "../../providers/budget/source.ts";
import { readGit } from "../../workspace/git/run-git.ts";

export interface LedgerOptions {
  home: string;
  env: NodeJS.ProcessEnv;
  /** Told of the key before it is used, so that it can be redacted. */
  onSecret: (secret: string) => void;
}

export async function openLedger(
  source: BudgetSource,
  { home, env, onSecret }: LedgerOptions,
): Promise<Ledger> {
  if (source.mode === "cloud") {
    const key = env.STEMCODE_BUDGET_KEY?.trim() || (await readCredential(home, credentialFor(source.url)));
    if (key) onSecret(key);
    return openCloudLedger(source.url, key, home);
  }
  const { path } = source;
  // A file that a team has committed sets the limit, but running StemCode must leave `git status` clean.
  const tracked = await readGit(["ls-files", "--", basename(path)], { cwd: dirname(path) });
  return openLocalLedger(path, tracked ? join(home, "budgets", `${hashName(path)}.json`) : path);
}
