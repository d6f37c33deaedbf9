// Long sessions, logs, output and trees through the built binary, each against a tenth of its size.
// Usage: npm run bench -- scale [CASE…]
// It needs Linux, and exits with 1 if a figure grows faster than `docs/reference/benchmarks.md` allows.
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CASES, type Figure } from "./scale/cases.ts";

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(CASES);
if (process.platform !== "linux" || !names.every((name) => Object.hasOwn(CASES, name))) {
  console.error(
    `Usage: npm run bench -- scale [CASE…], on Linux. The cases: ${Object.keys(CASES).join(", ")}.`,
  );
  process.exit(2);
}

async function measure(name: string, share: number): Promise<Figure[]> {
  const scratch = mkdtempSync(join(tmpdir(), "stemcode-bench-"));
  const seat = { root: join(scratch, "project"), home: join(scratch, "home") };
  try {
    for (const folder of Object.values(seat)) mkdirSync(folder);
    return await CASES[name]![1](seat, share);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

const format = (value: number) => value.toFixed(value < 100 && !Number.isInteger(value) ? 1 : 0);
const printRow = (name: string, ...cells: string[]) =>
  console.log(name.padEnd(48) + cells.map((cell) => cell.padStart(9)).join(""));

for (const name of names) {
  printRow(`\n${CASES[name]![0].padEnd(48)}`, "a tenth", "full", "ratio", "allowed");
  const [small, full] = [await measure(name, 0.1), await measure(name, 1)];
  for (const [index, { name: figure, value, growth, most = Infinity }] of full.entries()) {
    const tenth = small[index]!.value;
    const met = value < most && (growth === undefined || value <= tenth * growth);
    const ratio = tenth ? (value / tenth).toFixed(2) : "";
    printRow(`  ${figure}`, format(tenth), format(value), ratio, `${growth ?? ""}`, met ? "" : "MISSED");
    if (!met) process.exitCode = 1;
  }
}
