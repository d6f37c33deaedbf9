import { appendFileSync, existsSync, mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { saveCredential } from "../../config/credentials.ts";
import { SETTINGS_FILE } from "../../config/load-settings.ts";
import { readUserFile } from "../../system/read-text.ts";
import { updateSettingsFile } from "../../config/settings-file.ts";
import { messageOf, StemError } from "../../base/errors.ts";
import { formatTokens } from "../../protocol/tokens.ts";
import { describeStanding } from "../../providers/budget/budget.ts";
import { openCloudLedger } from "../../providers/budget/cloud-ledger.ts";
import {
  BUDGET_FILE,
  credentialFor,
  defaultBudgetPath,
  findBudgetSource,
  PRIVATE_IGNORE,
} from "../../providers/budget/source.ts";
import { whileLocked } from "../../system/lock.ts";
import { formatUsd, sumUsage } from "../../session/usage.ts";
import { checkoutOf, type AgentCommandResult, type SessionControl } from "../command.ts";
import { splitWord, unquote } from "../../protocol/parse-command.ts";
import type { AgentRun } from "../define.ts";
import { openLedger } from "./open-ledger.ts";

const DOLLARS = /^\$?(\d+(?:\.\d+)?)$/;

async function saveChoice(
  control: SessionControl,
  choice: { mode: string; path?: string; url?: string },
): Promise<void> {
  await updateSettingsFile(
    join(control.home, SETTINGS_FILE),
    (["mode", "path", "url"] as const).map((key) => [["Application", "Budget", key], choice[key]]),
  );
  await control.reload();
}

async function showStatus(control: SessionControl, signal: AbortSignal): Promise<AgentCommandResult> {
  const { requests, inputTokens, cachedInputTokens, outputTokens, costUsd } = sumUsage(
    control.session.conversation.entries,
  );
  const cost =
    costUsd === undefined ? (requests > 0 ? ", at no known price" : "") : `, ${formatUsd(costUsd)}`;
  const session = `This session: ${formatTokens(inputTokens)} tokens in (${formatTokens(cachedInputTokens)} cached), ${formatTokens(outputTokens)} out${cost}.`;
  const source = findBudgetSource(control.configuration().settings.Application.Budget, checkoutOf(control));
  if (!source)
    return {
      message: `No budget is set. \`/budget local 20\` sets $20 a month for this workspace.\n\n${session}`,
    };
  const ledger = await openLedger(source, {
    home: control.home,
    env: control.env,
    onSecret: (key) => control.learnSecret(key),
  });
  const standing = await ledger.read(signal);
  const alert = standing.monthlyBudgetUsd === null ? "" : ` It warns at ${standing.alertThresholdPercent}%.`;
  return {
    message: `Budget (${source.mode}, \`${ledger.name}\`): ${describeStanding(standing)}.${alert}\n\n${session}`,
  };
}

/** Keeps the workspace's budget file out of git. */
function ignoreBudgetFile(folder: string): void {
  const path = join(folder, ".gitignore");
  const rules = readUserFile(path);
  if (rules?.includes(BUDGET_FILE)) return;
  appendFileSync(
    path,
    `${rules === undefined ? PRIVATE_IGNORE : /[^\n]$/.test(rules) ? "\n" : ""}${BUDGET_FILE}*\n`,
  );
}

async function useLocal(argument: string, control: SessionControl, signal: AbortSignal): Promise<void> {
  const last = argument.split(/\s+/).at(-1) ?? "";
  const hasAmount = /^[-+$]*[\d.,]+$/.test(last);
  const named = unquote(hasAmount ? argument.slice(0, -last.length).trim() : argument);
  const own = defaultBudgetPath(checkoutOf(control));
  // A new amount must not quietly end a budget that other workspaces share.
  const shared =
    named.replace(/^~(?=[\\/])/, homedir()) || control.configuration().settings.Application.Budget.path;
  const path = shared ? resolve(checkoutOf(control), shared) : own;
  const isNew = !existsSync(path);
  const question = { message: "How many US dollars a month?" };
  const amount = hasAmount
    ? last
    : isNew
      ? (await control.session.frontend.ask(question, signal))?.[0]
      : undefined;
  if (isNew && amount === undefined && control.session.frontend.attended)
    throw new StemError("usage", "No budget was set. Give dollars a month, such as /budget local 20.");
  const dollars = DOLLARS.exec(amount?.trim() ?? "")?.[1];
  if (amount !== undefined && dollars === undefined)
    throw new StemError(
      "usage",
      `"${amount}" is not an amount. Give dollars a month, such as /budget local 20.`,
    );
  if (!isNew && !/monthlyBudgetUsd|spentUsd/i.test(readUserFile(path) ?? ""))
    throw new StemError(
      "usage",
      `${path} is not a budget file. Name one that is, or one that does not exist yet.`,
    );

  mkdirSync(dirname(path), { recursive: true });
  if (path === own) ignoreBudgetFile(dirname(path));
  const changes = {
    ...((isNew || dollars) && { monthlyBudgetUsd: dollars ? Number(dollars) : null }),
    ...(isNew && { alertThresholdPercent: 80, spentUsd: 0 }),
  };
  await whileLocked(path, () =>
    updateSettingsFile(
      path,
      Object.entries(changes).map(([key, value]) => [[key], value]),
    ),
  );
  await saveChoice(control, { mode: "local", path: shared ? path : undefined });
}

async function useCloud(argument: string, control: SessionControl, signal: AbortSignal): Promise<void> {
  const { session, home, env } = control;
  const [address = "", ...rest] = argument.split(/\s+/);
  if (rest.length > 0) {
    rest.forEach((word) => control.learnSecret(word));
    throw new StemError(
      "usage",
      "Give only the URL. The key is asked for, or comes from STEMCODE_BUDGET_KEY.",
    );
  }
  const ask = async (message: string, secret = false) =>
    (await session.frontend.ask({ message, secret }, signal))?.[0]?.trim();
  const text = address || (await ask("What is the budget server's URL?")) || "";
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text))
    throw new StemError("usage", "Give the budget server's address: /budget cloud https://HOST/PATH.");
  const url = new URL(text);
  const given = env.STEMCODE_BUDGET_KEY?.trim();
  const key = given || (await ask(`What is the key for ${url.host}?`, true));
  if (!key)
    throw new StemError(
      "usage",
      "The budget server needs a key. Enter it when asked, or set STEMCODE_BUDGET_KEY.",
    );
  control.learnSecret(key);
  await openCloudLedger(url, key, home)
    .read(signal)
    .catch((error: unknown) =>
      Promise.reject(new StemError("refused", `Nothing was changed. ${messageOf(error)}`)),
    );
  if (!given) await saveCredential(home, credentialFor(url), key);
  await saveChoice(control, { mode: "cloud", url: url.href });
}

export const runBudget: AgentRun = async (argument, control, signal) => {
  const [word, rest] = splitWord(argument);
  const action = word.toLowerCase() || "status";
  if (action === "local") await useLocal(rest, control, signal);
  else if (action === "cloud") await useCloud(rest, control, signal);
  else if (action === "off" && !rest) await saveChoice(control, { mode: "off" });
  else if (action !== "status" || rest)
    throw new StemError(
      "usage",
      "Use /budget, /budget local [path] [dollars], /budget cloud [url] or /budget off.",
    );
  return showStatus(control, signal);
};
