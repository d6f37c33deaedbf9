// Runs the benchmarks. Each file in `bench/` is one, and its first lines say what it measures and how to call it.
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const folder = new URL("bench/", import.meta.url);
const benchmarks = readdirSync(folder)
  .filter((file) => file.endsWith(".ts"))
  .map((file) => {
    const path = fileURLToPath(new URL(file, folder));
    const source = readFileSync(path, "utf8");
    const parameters = /^\/\/ Usage: npm run bench -- \S+ (.*)/m.exec(source)?.[1] ?? "";
    return { name: file.slice(0, -3), path, parameters, summary: /^\/\/ (.*)/.exec(source)?.[1] ?? "" };
  });

const run = ({ path }, args = []) =>
  spawnSync(process.execPath, ["--import", "tsx", path, ...args], { stdio: "inherit" }).status ?? 1;

function runAll() {
  const outcomes = benchmarks.map((benchmark) => {
    const { name, parameters } = benchmark;
    if (/^[^[]/.test(parameters)) return { name, outcome: `not run: it needs ${parameters}` };
    console.log(`\n## ${name}\n`);
    const failed = run(benchmark) !== 0;
    return { name, failed, outcome: failed ? "failed, or missed a target" : "passed" };
  });
  console.log(`\n${outcomes.map(({ name, outcome }) => `${name}: ${outcome}`).join("\n")}`);
  return outcomes.some(({ failed }) => failed) ? 1 : 0;
}

const list = () =>
  [
    "Usage: npm run bench -- [NAME [ARGUMENT…] | all | list]. With no name, it runs `peers`.\n",
    ...benchmarks.map(({ name, parameters, summary }) => `${`${name} ${parameters}`.trim()}\n    ${summary}`),
  ].join("\n");

const [wanted = "peers", ...args] = process.argv.slice(2);
const benchmark = benchmarks.find(({ name }) => name === wanted);
if (benchmark) process.exitCode = run(benchmark, args);
else if (wanted === "all") process.exitCode = runAll();
else if (wanted === "list" || wanted === "--help") console.log(list());
else {
  console.error(`There is no benchmark called "${wanted}".\n${list()}`);
  process.exitCode = 2;
}
