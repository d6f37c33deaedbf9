// One replica under 1,000 streams and 100 running turns; an intent's round trip on PostgreSQL against files.
// Usage: npm run bench -- server
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { runCleanups } from "../../acp-server/test/support/cleanup.ts";
import { createCluster } from "../../acp-server/test/support/postgres.ts";
import { call, say } from "../../acp-server/test/support/scripted-provider.ts";
import { startServer } from "../../acp-server/test/support/server.ts";
import { createWorld } from "../../acp-server/test/support/world.ts";
import { median } from "./support/median.ts";

const [TURNS, STREAMS_EACH, STEPS, ROUNDS] = [100, 10, 40, 5];
const MOST_MB = 500;
const MOST_RATIO = 5;
/** One a second. Node itself makes a read now and then. */
const POLLING = 3;

const cluster = await createCluster({ durable: true });

async function start(store: string) {
  const world = await createWorld();
  const database = store === "files" ? undefined : await cluster.createDatabase();
  const server = await startServer(world, { database: database?.url, args: ["--rate-limit", "1000000"] });
  return { provider: world.provider, database, server, api: await server.signIn() };
}

/** Every turn streams 50 pieces to its ten readers, and all wait for a tool's result at the same moment. */
async function load(store: string) {
  const { provider, database, server, api } = await start(store);
  const words = Array.from({ length: 50 }, (_, index) => `word${index} `);
  const reply = ({ messages }) =>
    messages.at(-1).role === "tool"
      ? say("Done.")
      : { ...call("file_read", { path: "a" }), text: words, pauseMs: 20 };
  provider.reply(...Array(TURNS * 2).fill(reply));
  const sessions = [];
  for (let count = 0; count < TURNS; count++) {
    const key = await api.create();
    const watchers = await Promise.all(Array.from({ length: STREAMS_EACH - 1 }, () => api.stream(key)));
    sessions.push({ key, watchers, executor: await api.attach(key) });
  }
  const intents = await Promise.all(
    sessions.map(({ key, executor }) => api.send(key, "Go").then(() => executor.next("tool_intent"))),
  );
  const metrics = await (await fetch(`${server.url}/metrics`)).text();
  assert.match(metrics, new RegExp(`^stemcode_open_streams ${TURNS * STREAMS_EACH}$`, "m"));
  assert.match(metrics, new RegExp(`^stemcode_running_turns ${TURNS}$`, "m"));

  // If anything were polled, waiting would take reads or queries.
  await sleep(3000);
  const since = new Date();
  const countReads = () =>
    Number(/syscr: (\d+)/.exec(readFileSync(`/proc/${server.child.pid}/io`, "utf8"))![1]);
  const reads = countReads();
  await sleep(3000);
  const busy =
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid() AND query_start > $1";
  const idle = database
    ? `${(await database.query(busy, [since]))[0].count} queries`
    : `${countReads() - reads} reads`;

  await Promise.all(
    sessions.map(async ({ key, executor, watchers }, index) => {
      await api.result(key, executor.id, intents[index].intentId, "x".repeat(4000));
      for (const watcher of watchers) {
        await watcher.next("turn_complete");
        assert.equal(watcher.text(), `${words.join("")}Done.`);
      }
    }),
  );
  const peakMb =
    Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${server.child.pid}/status`, "utf8"))![1]) / 1024;
  await runCleanups(true);
  return { peakMb, idle };
}

/** From the model's reply, through the executor, to the next request that the model gets. */
async function timeSteps({ provider, api }: Awaited<ReturnType<typeof start>>): Promise<number[]> {
  const arrivals: number[] = [];
  const timed = (step) => () => (arrivals.push(performance.now()), step);
  provider.reply(
    ...Array.from({ length: STEPS }, (_, index) => timed(call("file_read", { path: `${index}` }))),
    timed(say("Done.")),
  );
  const key = await api.create();
  const executor = await api.attach(key);
  await api.send(key, "Go");
  for (let step = 0; step < STEPS; step++)
    await api.result(key, executor.id, (await executor.next("tool_intent")).intentId, "text");
  await executor.next("turn_complete");
  return arrivals.slice(1).map((at, index) => at - arrivals[index]);
}

const stores = ["files", "PostgreSQL"];
const replicas = [await start(stores[0]), await start(stores[1])];
const steps: number[][] = [[], []];
for (let round = 0; round < ROUNDS; round++)
  for (const [index, replica] of replicas.entries()) steps[index].push(...(await timeSteps(replica)));
await runCleanups(true);

console.log(
  "| Store | Peak memory, MB | While all wait, in 3 s | An intent's round trip, ms |\n| --- | --- | --- | --- |",
);
let isMet = true;
for (const [index, store] of stores.entries()) {
  const { peakMb, idle } = await load(store);
  isMet &&= peakMb < MOST_MB && parseInt(idle) < POLLING;
  console.log(`| ${store} | ${peakMb.toFixed(0)} | ${idle} | ${median(steps[index]).toFixed(1)} |`);
}
const ratio = median(steps[1]) / median(steps[0]);
console.log(
  `\nPostgreSQL takes ${ratio.toFixed(2)} times as long. The targets are ${MOST_RATIO} times, and ${MOST_MB} MB.`,
);
process.exit(isMet && ratio <= MOST_RATIO ? 0 : 1);
