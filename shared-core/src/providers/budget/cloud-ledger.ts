import { randomUUID } from "node:crypto";
import { mkdir, readdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { writeAtomic } from "../../system/atomic-write.ts";
import { hashName } from "../../system/home.ts";
import { messageOf, StemError } from "../../base/errors.ts";
import { whileLocked } from "../../system/lock.ts";
import { readBody, send } from "../http.ts";
import type { Ledger, Standing } from "./budget.ts";

const ANSWER_MS = 10_000;

const standingSchema = z.object({
  monthlyBudgetUsd: z.number().nullable(),
  spentUsd: z.number(),
  alertThresholdPercent: z.number().default(80),
});

/** A budget that a server keeps. Usage that it could not be told of waits in `home` until it can. */
export function openCloudLedger(url: URL, key: string | undefined, home: string): Ledger {
  const outbox = join(home, "budgets", hashName(url.href));
  /** The answer to the last report, which saves asking before the next request. */
  let latest: Standing | undefined;

  async function call(body: unknown, id?: string, signal?: AbortSignal): Promise<Standing> {
    const fail = (cause: string) =>
      new StemError(
        "failed",
        `The budget server at ${url.host} ${cause}. Check it, or change it with /budget cloud or /budget off.`,
      );
    const headers = { ...(key && { authorization: `Bearer ${key}` }), ...(id && { "idempotency-key": id }) };
    const deadline = AbortSignal.timeout(ANSWER_MS);
    const answer = await send(
      { url, headers, body, idleMs: 0 },
      signal ? AbortSignal.any([signal, deadline]) : deadline,
    )
      .then(readBody)
      .catch((error: unknown) => {
        signal?.throwIfAborted();
        // The rest of the message is advice about model providers.
        const detail = /\((.*)\)/.exec(messageOf(error))?.[1] ?? messageOf(error);
        throw fail(deadline.aborted ? `gave no answer in ${ANSWER_MS / 1000} s` : `failed (${detail})`);
      });
    const { data } = standingSchema.safeParse(answer);
    if (!data) throw fail("did not answer with {monthlyBudgetUsd, spentUsd, alertThresholdPercent}");
    return data;
  }

  const listWaiting = async () =>
    (await readdir(outbox).catch(() => [])).filter((name) => name.endsWith(".json"));

  async function sendWaiting(signal: AbortSignal): Promise<void> {
    for (const name of await listWaiting()) {
      const { usage } = JSON.parse(await readFile(join(outbox, name), "utf8"));
      await call(usage, name.replace(".json", ""), signal);
      await rm(join(outbox, name));
    }
  }

  return {
    name: url.host,
    cure: `Ask whoever runs ${url.host} to raise it.`,
    setsPrices: true,
    async read(signal) {
      const known = latest;
      latest = undefined;
      if (known) return known;
      if ((await listWaiting()).length > 0) await whileLocked(outbox, () => sendWaiting(signal), { signal });
      return call(undefined, undefined, signal);
    },
    async add({ inputTokens, cachedInputTokens, outputTokens }) {
      const usage = { inputTokens, cachedInputTokens, outputTokens };
      const id = randomUUID();
      try {
        return (latest = await call(usage, id));
      } catch (error) {
        await mkdir(outbox, { recursive: true, mode: 0o700 });
        await writeAtomic(join(outbox, `${id}.json`), JSON.stringify({ version: 1, usage }));
        throw new StemError(
          "failed",
          `${messageOf(error)} The usage is saved, and is sent before the next request.`,
        );
      }
    },
  };
}
