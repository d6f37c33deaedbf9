// How the time of `stemcode review` grows with the diff, with a model that answers at once.
// Usage: npm run bench -- review [ROUNDS]
// It exits with 1 if a diff of 10,000 lines takes over twice as long as one of 1,000.
import { runCleanups } from "../../acp-server/test/support/cleanup.ts";
import { call, say, type Scripted } from "../../acp-server/test/support/scripted-provider.ts";
import { createWorld, type World } from "../../acp-server/test/support/world.ts";
import { median } from "./support/median.ts";

const TARGET = 2;
const LINES_PER_FILE = 100;
const rounds = Number(process.argv[2] ?? 7);

/** A change that adds this many lines, and a model that finds one fault in each part. */
async function prepare(lines: number, committed: boolean): Promise<World> {
  const world = await createWorld({ git: true });
  world.git("checkout", "-qb", "feature");
  for (let file = 0; file < lines / LINES_PER_FILE; file++) {
    const row = (_: unknown, at: number) => `  const total${at} = sumPrices(order${file}.items, ${at});\n`;
    world.write(`src/file${file}.ts`, Array.from({ length: LINES_PER_FILE }, row).join(""));
  }
  world.git("add", "-A");
  if (committed) world.git("commit", "-qm", "Change");
  const model: Scripted = ({ messages }) => {
    world.provider.reply(model);
    const path = /src\/file\d+\.ts/.exec(JSON.stringify(messages))?.[0];
    const findings = [{ severity: "low", path, line: 1, title: "Fault", detail: "Detail" }];
    return messages.at(-1).role === "tool" ? say("Done.") : call("report_findings", { findings });
  };
  world.provider.reply(model);
  return world;
}

async function time(world: World, committed: boolean): Promise<number> {
  const start = performance.now();
  const { code, stderr } = await world.run(committed ? ["review", "--base", "main"] : ["review"]);
  if (code !== 0) throw new Error(`The review failed: ${stderr}`);
  return performance.now() - start;
}

async function compare(committed: boolean): Promise<void> {
  const cases = [];
  for (const lines of [1_000, 10_000])
    cases.push({ lines, world: await prepare(lines, committed), times: [] as number[] });
  for (let round = 0; round < rounds; round++)
    for (const { world, times } of cases) times.push(await time(world, committed));
  console.log(committed ? "A branch" : "Uncommitted work");
  const [small = 0, large = 0] = cases.map(({ lines, world, times }) => {
    const time = median(times);
    const parts = world.provider.requests.length / rounds / 2;
    console.log(`  ${lines} lines: ${time.toFixed(0)} ms, parts: ${parts}`);
    return time;
  });
  console.log(`  ratio ${(large / small).toFixed(2)}, target at most ${TARGET}`);
  if (!(large / small <= TARGET)) process.exitCode = 1;
}

try {
  for (const committed of [true, false]) await compare(committed);
} finally {
  await runCleanups(false);
}
