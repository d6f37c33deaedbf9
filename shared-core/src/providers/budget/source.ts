import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Settings } from "../../config/settings-schema.ts";
import { StemError } from "../../base/errors.ts";

export const BUDGET_FILE = "budget-controls.local.json";

/** Starts a `.gitignore` that exists only for the budget file. It hides itself too, until `/init` takes it over. */
export const PRIVATE_IGNORE = ".gitignore\n";

export type BudgetSource = { mode: "local"; path: string } | { mode: "cloud"; url: URL };

export const defaultBudgetPath = (root: string): string => join(root, ".stemcode", BUDGET_FILE);

/** A saved key goes only to the server that it was entered for. */
export const credentialFor = (url: URL): string => `budget ${url.origin}`;

/** The budget that applies in a workspace, if any. The user's own choice beats a file that the workspace holds. */
export function findBudgetSource(
  { mode, path, url }: Settings["Application"]["Budget"],
  root: string,
): BudgetSource | undefined {
  if (mode === "off") return undefined;
  if (mode === "cloud") {
    if (url) return { mode, url: new URL(url) };
    throw new StemError(
      "invalid_settings",
      "Application.Budget.mode is cloud, but has no url. Run /budget cloud.",
    );
  }
  if (path) return { mode: "local", path: resolve(root, path) };
  const own = defaultBudgetPath(root);
  return existsSync(own) ? { mode: "local", path: own } : undefined;
}
