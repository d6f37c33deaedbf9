// What journalling costs on a git tree, beside `git status` in the same run.
// Usage: npm run bench -- journal TREE [ROUNDS]
// It adds one file to TREE and removes it again. It exits with 1 if a later command costs over three times
// `git status`, memory reaches 200 MB, or a turn that only reads touches the disk.
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { locateAsset } from "../../shared-core/src/system/assets.ts";
import { median } from "./support/median.ts";

const [tree, rounds = "9"] = process.argv.slice(2);
if (!tree || !existsSync(join(tree, ".git"))) {
  console.error("Usage: npm run bench -- journal TREE [ROUNDS], where TREE is the top of a git repository.");
  process.exit(2);
}

interface Sample {
  readingWrote: boolean;
  status: number[];
  first: number;
  later: number[];
  peakMb: number;
}

const scratch = mkdtempSync(join(tmpdir(), "stemcode-bench-"));
try {
  // Bundled and run in a process of its own, so that the memory is the journal's and not the compiler's.
  const outfile = join(scratch, "session.mjs");
  await build({
    entryPoints: [fileURLToPath(new URL("journal/session.ts", import.meta.url))],
    outfile,
    bundle: true,
    platform: "node",
    format: "esm",
  });
  cpSync(locateAsset("stamp-worker.js"), join(scratch, "stamp-worker.js"));
  const samples = Array.from({ length: Number(rounds) }, (_, round): Sample => {
    const home = join(scratch, `home-${round}`);
    return JSON.parse(execFileSync(process.execPath, [outfile, resolve(tree), home], { encoding: "utf8" }));
  });
  const status = median(samples.flatMap((sample) => sample.status));
  const first = median(samples.map((sample) => sample.first));
  const later = median(samples.flatMap((sample) => sample.later));
  const peakMb = Math.max(...samples.map((sample) => sample.peakMb));
  const readingWrote = samples.some((sample) => sample.readingWrote);
  const row = (name: string, ms: number) =>
    `${name.padEnd(32)}${ms.toFixed(1).padStart(8)} ms  ${(ms / status).toFixed(2)}x`;
  console.log(row("git status", status));
  console.log(row("added to the first command", first));
  console.log(row("added to each later command", later));
  console.log(
    `peak memory ${peakMb.toFixed(0)} MB; a turn that only reads took ${readingWrote ? "a" : "no"} baseline`,
  );
  if (later > 3 * status || peakMb >= 200 || readingWrote) process.exitCode = 1;
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
