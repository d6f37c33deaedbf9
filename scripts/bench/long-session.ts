// Memory over one long turn in a 16k window, with results as large as the window allows.
// Usage: npm run bench -- long-session [STEPS]
// It exits with 1 if the turn fails, or if the live heap grows by more than a quarter of what was logged.
import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { filler, startWindowedModel } from "../../acp-server/test/context/windowed-model.ts";
import { call, say } from "../../acp-server/test/support/scripted-provider.ts";

const steps = Number(process.argv[2] ?? 1000);
if (!Number.isInteger(steps) || steps < 100) {
  console.error("Usage: npm run bench -- long-session [STEPS], with at least 100 steps.");
  process.exit(2);
}

// Loaded into the agent: on a message, it collects garbage and says what is left.
const PROBE = `process.on("message", () => { gc(); process.send(process.memoryUsage()); }); process.channel.unref();`;
const BINARY = fileURLToPath(new URL("../../dist/stemcode.js", import.meta.url));
const MB = 1024 * 1024;

const scratch = fs.mkdtempSync(join(tmpdir(), "stemcode-bench-"));
const [root, home] = [join(scratch, "project"), join(scratch, "home")];
const logSize = () =>
  fs
    .readdirSync(join(home, "sessions"), { recursive: true, encoding: "utf8" })
    .reduce(
      (sum, name) => sum + (name.endsWith(".jsonl") ? fs.statSync(join(home, "sessions", name)).size : 0),
      0,
    );

const samples: { step: number; heap: number; rss: number; log: number }[] = [];
const model = await startWindowedModel({
  window: 16_384,
  act(step) {
    if (step > 0 && step % Math.floor(steps / 5) === 0) {
      child.once("message", ({ heapUsed, rss }: NodeJS.MemoryUsage) =>
        samples.push({ step, heap: heapUsed / MB, rss: rss / MB, log: logSize() / MB }),
      );
      child.send("measure");
    }
    return step <= steps ? call("file_read", { path: "long.txt", offset: step + 1 }) : say("Done.");
  },
});
fs.mkdirSync(root);
fs.writeFileSync(join(root, "long.txt"), filler(steps * 10 + 10_000));
const child = spawn(
  process.execPath,
  ["--expose-gc", `--import=data:text/javascript,${encodeURIComponent(PROBE)}`, BINARY, "--json", "Read on."],
  {
    cwd: root,
    stdio: ["ignore", "pipe", "ignore", "ipc"],
    env: {
      PATH: process.env.PATH,
      STEMCODE_HOME: home,
      STEMCODE_PROVIDER: "openai-compatible",
      STEMCODE_BASE_URL: model.url,
      STEMCODE_MODEL: "scripted",
    },
  },
);
try {
  const [output] = await Promise.all([text(child.stdout!), once(child, "close")]);
  console.log(" step   live heap MB   resident MB   log MB");
  for (const { step, heap, rss, log } of samples)
    console.log(
      `${step}`.padStart(5) +
        heap.toFixed(1).padStart(15) +
        rss.toFixed(0).padStart(14) +
        log.toFixed(1).padStart(9),
    );
  const [first, last] = [samples[0]!, samples.at(-1)!];
  const ratio = (last.heap - first.heap) / (last.log - first.log);
  const { status, message = "" } = JSON.parse(output);
  console.log(
    `${status} ${message}after ${model.counts.summaries} compactions; the heap grew by ${ratio.toFixed(2)} of the log`,
  );
  if (status !== "ok" || !(ratio <= 0.25)) process.exitCode = 1;
} finally {
  model.close();
  fs.rmSync(scratch, { recursive: true, force: true });
}
