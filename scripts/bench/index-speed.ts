// What the index costs at 5,000 and 50,000 files, beside `git status` and ripgrep in the same run. Linux only.
// Usage: npm run bench -- index-speed [SIZE…]
// It exits with 1 if a target is missed.
import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { rgPath } from "@vscode/ripgrep";
import { openIndex } from "./index/open-index.ts";
import { git } from "./index/questions.ts";
import { median } from "./support/median.ts";

const ROUNDS = 15;
const sizes = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [5000, 50_000];

let seed = 1;
const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
const SYLLABLES = "ba ce di fo gu ha je ki lo mu na pe ri so tu va we xi yo zu".split(" ");
/** One of 20,000 words, the common ones far more often, as in real code. */
const word = () =>
  (Math.floor(20_000 ** random()) + 20)
    .toString(20)
    .replace(/./g, (digit) => SYLLABLES[Number.parseInt(digit, 20)]);
const name = () => word() + word().replace(/^./, (letter) => letter.toUpperCase());
const repeat = (count: number, make: () => string) => Array.from({ length: count }, make).join("\n");

function writeModule(): string {
  const statement = () => `  const ${name()} = ${word()}.${name()}(${word()}, "${word()}");`;
  const declare = () =>
    `/** ${word()} ${word()} ${word()} ${word()} ${word()}. */\nexport function ${name()}(${word()}: string) {\n${repeat(5, statement)}\n}\n`;
  return `${repeat(4, () => `import { ${name()} } from "./${word()}.ts";`)}\n\n${repeat(10, declare)}`;
}

/** The CPU seconds and peak memory of the index process for a workspace. */
function inspect(root: string) {
  for (const pid of fs.readdirSync("/proc/self/task").flatMap(listChildren)) {
    const read = (file: string) => fs.readFileSync(`/proc/${pid}/${file}`, "utf8");
    if (!read("cmdline").includes(`index-process.js\0${root}`)) continue;
    const [user, system] = read("stat").split(") ")[1].split(" ").slice(11, 13).map(Number);
    return { cpu: (user + system) / 100, peakMb: Number(/VmHWM:\s*(\d+)/.exec(read("status"))![1]) / 1024 };
  }
  throw new Error("The index process was not found.");
}

function listChildren(thread: string): string[] {
  return fs.readFileSync(`/proc/self/task/${thread}/children`, "utf8").split(" ").filter(Boolean);
}

async function time(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** By the shell's clock, which leaves out what it costs this large process to start another. */
function timeProgram(cwd: string, ...command: string[]): number {
  const script = 'TIMEFORMAT=%R; time "$@" | cat >/dev/null';
  return (
    1000 * Number(spawnSync("bash", ["-c", script, "bash", ...command], { cwd, encoding: "utf8" }).stderr)
  );
}

async function measure(root: string, size: number) {
  const files = Array.from({ length: size }, (_, at) =>
    join(root, `p${Math.floor(at / 500)}/m${Math.floor(at / 20)}/${word()}-${at}.ts`),
  );
  for (const path of files) {
    fs.mkdirSync(dirname(path), { recursive: true });
    fs.writeFileSync(path, writeModule());
  }
  git(root, "init", "-q");
  git(root, "-c", "core.looseCompression=0", "add", "-A");
  git(
    root,
    "-c",
    "user.name=Bench",
    "-c",
    "user.email=bench@example.invalid",
    "-c",
    "gc.auto=0",
    "commit",
    "-qm",
    "Start",
  );
  // Git reads again any file that is as new as its index.
  await sleep(1000);
  git(root, "status");

  const index = openIndex(root);
  const samples = { status: [], refresh: [], ripgrep: [], query: [] } as Record<string, number[]>;
  await index.ask({ action: "update" });
  const { cpu } = inspect(root);
  for (let round = 0; round < ROUNDS; round++) {
    fs.appendFileSync(files[Math.floor(random() * size)], `export const ${name()} = 1;\n`);
    await sleep(50);
    samples.status.push(timeProgram(root, "git", "status", "--porcelain"));
    samples.refresh.push(
      await time(async () => {
        if ((await index.ask({ action: "update" })).read !== 1) throw new Error("The edit was not noticed.");
      }),
    );
    const query = `${word()} ${word()} ${word()} ${name()}`;
    samples.ripgrep.push(
      timeProgram(root, rgPath, "--files-with-matches", "--fixed-strings", `${name()}(`, "."),
    );
    samples.query.push(await time(() => index.ask({ action: "search", query, limit: 8 })));
  }
  const { peakMb } = inspect(root);
  await index.close();
  const later = openIndex(root);
  await later.ask({ action: "search", query: word(), limit: 8 });
  const reopened = inspect(root);
  await later.close();

  const [status, refresh, ripgrep, query] = Object.values(samples).map(median);
  const versus = (own: number, other: number, label: string) =>
    `${own.toFixed(0)} ms, ${(own / other).toFixed(2)}x ${label} (${other.toFixed(0)} ms)`;
  const peak = Math.max(peakMb, reopened.peakMb);
  console.log(`${size} files of about ${Math.round(fs.statSync(files[0]).size / 1024)} KB`);
  console.log(
    `  build            ${cpu.toFixed(1)} s of CPU, ${((cpu * 1000) / size).toFixed(2)} ms a file, peak ${peakMb.toFixed(0)} MB`,
  );
  console.log(
    `  next session     ${reopened.cpu.toFixed(1)} s of CPU to the first answer, peak ${reopened.peakMb.toFixed(0)} MB`,
  );
  console.log(`  refresh, 1 edit  ${versus(refresh, status, "git status")}`);
  console.log(`  warm query       ${versus(query, ripgrep, "ripgrep")}`);
  if (peak >= 500 || refresh > 2 * status || query >= ripgrep) process.exitCode = 1;
  return cpu / size;
}

const costs: number[] = [];
for (const size of sizes) {
  const root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "stemcode-bench-")));
  try {
    costs.push(await measure(root, size));
  } finally {
    fs.rmSync(root, { recursive: true, force: true });
  }
}
if (costs.at(-1)! > 1.25 * costs[0]) process.exitCode = 1;
