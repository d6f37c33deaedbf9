// The part of the benchmark that runs inside the network namespace.
import { spawnSync } from "node:child_process";
import { availableParallelism, cpus, loadavg, networkInterfaces } from "node:os";
import { join } from "node:path";
import { type Contender, listPeers, stemCode } from "./contenders.ts";
import { median } from "../support/median.ts";
import { prepareSeat, timeNewSession, timeTurn } from "./measure.ts";
import { startProvider } from "./provider.ts";

const SMALL_WINDOW = 8192;

type Figures = Awaited<ReturnType<typeof timeTurn>> & { newSession: number | undefined; tokens?: number };
type Row = [
  title: string,
  figure: Exclude<keyof Figures, "firstBody">,
  peer?: Contender["name"],
  most?: number,
];

const ROWS: Row[] = [
  ["Spawn to first request, ms", "firstRequest", "codex", 1],
  ["Spawn to `session/new` reply, ms", "newSession", "cline", 0.2],
  ["Read step, ms", "readStep", "pi", 1],
  ["Shell step, ms", "shellStep", "codex", 0.5],
  ["The whole turn, ms", "wholeTurn", "pi", 0.6],
  ["Its CPU time, ms", "cpu"],
  ["Peak memory, largest process, MB", "memory", "codex", 0.8],
  ["First request, o200k tokens", "tokens", undefined, 2500],
];

const format = (value: number): string =>
  Number.isNaN(value) ? "–" : value < 10 ? value.toFixed(1) : Math.round(value).toLocaleString("en");

if (Object.keys(networkInterfaces()).join() !== "lo")
  throw new Error("The peers run only where there is nothing but loopback. Use `npm run bench`.");

const [modules = "", base = "", rounds = ""] = process.argv.slice(2);
const load = loadavg()[0]!;
const provider = await startProvider();
const seats = [stemCode, ...listPeers(modules)].map((contender) => ({
  ...prepareSeat(contender, join(base, contender.name), provider),
  runs: [] as Figures[],
}));
const bare: number[] = [];

// Round 0 fills the caches of the disk and of each agent, and is not counted.
for (let round = 0; round <= Number(rounds); round++) {
  console.error(round === 0 ? "Warming up" : `Round ${round} of ${rounds}`);
  for (const index of seats.keys()) {
    const seat = seats[(index + round) % seats.length]!;
    const turn = await timeTurn(seat, provider);
    seat.runs.push({ ...turn, newSession: await timeNewSession(seat) });
  }
  const started = performance.now();
  spawnSync(process.execPath, ["-e", "0"]);
  bare.push(performance.now() - started);
}
const small = await timeTurn({ ...seats[0]!, steps: [] }, provider, SMALL_WINDOW);
provider.close();

// Only now, since a large process takes longer to spawn another.
const { countTokens } = await import("gpt-tokenizer/encoding/o200k_base");
for (const run of seats.flatMap(({ runs }) => runs)) run.tokens = countTokens(run.firstBody);

const table = [["", ...seats.map(({ contender }) => contender.label), "Ratio", "Target", "Met"]];
table.push(table[0]!.map(() => "---"));
function addRow(title: string, values: number[], peer?: string, most?: number): void {
  const value =
    values[0]! / (peer ? values[seats.findIndex(({ contender }) => contender.name === peer)]! : 1);
  const target = peer ? `≤ ${most?.toFixed(1)} × ${peer}` : most ? `≤ ${format(most)}` : "";
  const met = most === undefined ? "" : value <= most ? "yes" : "**no**";
  if (met === "**no**") process.exitCode = 1;
  table.push([title, ...values.map(format), peer ? value.toFixed(2) : "", target, met]);
}
for (const [title, figure, peer, most] of ROWS) {
  const medians = seats.map(({ runs }) => median(runs.slice(1).map((run) => run[figure] ?? NaN)));
  addRow(title, medians, peer, most);
}
addRow("The same for an 8k window", [countTokens(small.firstBody), NaN, NaN, NaN], undefined, 1200);

console.log(table.map((cells) => `| ${cells.join(" | ")} |`).join("\n"));
console.log(
  `\nMedians of ${rounds} on Node ${process.versions.node} and ${availableParallelism()} cores (${cpus()[0]?.model}),`,
  `with a load of ${load.toFixed(1)} beforehand. Bare Node started in ${format(median(bare))} ms.`,
  `StemCode's very first start took ${format(seats[0]!.runs[0]!.firstRequest)} ms to its first request.`,
);
