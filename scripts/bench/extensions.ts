// What five MCP servers with 200 tools add to the first request, in tokens and in time, beside a run with none.
// Usage: npm run bench -- extensions [ROUNDS]
// It exits with 1 if a target is missed.
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { listLoadedFeatures, testServer } from "../../acp-server/test/extensions/support.ts";
import { runCleanups } from "../../acp-server/test/support/cleanup.ts";
import { say } from "../../acp-server/test/support/scripted-provider.ts";
import { createWorld, type World } from "../../acp-server/test/support/world.ts";
import { median } from "./support/median.ts";

const MOST_TOKENS = 1_000;
/** Within the noise of starting a process. */
const MOST_RATIO = 1.1;

const rounds = Number(process.argv[2] ?? 21);

/** Milliseconds from the spawn until the provider has the request. */
async function timeFirstRequest(world: World): Promise<number> {
  let arrived = NaN;
  world.provider.reply(() => ((arrived = performance.now()), say("ok")));
  const started = performance.now();
  await world.run(["hello"]);
  return arrived - started;
}

try {
  const servers = ["issues", "database", "browser", "cloud", "calendar"].map((name) => [
    name,
    testServer({ name, tools: [], count: 40 }),
  ]);
  const plain = await createWorld();
  const loaded = await createWorld({ settings: { mcpServers: Object.fromEntries(servers) } });
  const features = await listLoadedFeatures(plain);
  const uncached = await timeFirstRequest(loaded);
  const connected = (await loaded.run(["/mcp"])).stdout.match(/connected, 40 tools/g)?.length;
  if (connected !== servers.length) throw new Error("Not every server connected.");

  const [without, cached]: [number[], number[]] = [[], []];
  for (let round = 0; round < rounds; round++) {
    without.push(await timeFirstRequest(plain));
    cached.push(await timeFirstRequest(loaded));
  }
  const tokensOf = ({ provider }: World) => countTokens(JSON.stringify(provider.requests.at(-1)));
  const added = tokensOf(loaded) - tokensOf(plain);
  const ratio = median(cached) / median(without);

  console.log(`Loaded with nothing configured: ${features.join(", ") || "no extension code"}`);
  console.log(
    `First request: ${tokensOf(plain)} tokens, and ${added} more with the servers (target ${MOST_TOKENS})`,
  );
  console.log(
    `Spawn to first request, median of ${rounds}: ${median(without).toFixed(0)} ms without the servers`,
  );
  console.log(`  cached: ${median(cached).toFixed(0)} ms, ${ratio.toFixed(2)} times (target ${MOST_RATIO})`);
  console.log(`  not cached, once: ${uncached.toFixed(0)} ms`);
  process.exitCode = features.length === 0 && added <= MOST_TOKENS && ratio <= MOST_RATIO ? 0 : 1;
} finally {
  await runCleanups(true);
}
