// What joining the session's network adds to a command, and how fast a download through its proxy is.
// Usage: npm run bench -- network [ROUNDS]
// It needs curl and openssl, and exits with 1 if joining adds over 5 ms or a download keeps under 80% of its speed.
import { execFileSync, fork } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { once } from "node:events";
import { pipeline, Readable } from "node:stream";
import { settingsSchema } from "../../shared-core/src/config/settings-schema.ts";
import type { CommandPlan } from "../../shared-core/src/shell/command-plan.ts";
import { listenOn } from "../../shared-core/src/shell/network/loopback.ts";
import { createShell } from "../../shared-core/src/shell/shell.ts";
import { createPathPolicy } from "../../shared-core/src/workspace/path-policy.ts";
import { median } from "./support/median.ts";

const TARGET_MS = 5;
const TARGET_SHARE = 0.8;
const MEGABYTES = 512;

/** An HTTPS server in a process of its own, so that it does not share a thread with the proxy. */
async function serve(folder: string): Promise<void> {
  const [key, cert] = ["key", "cert"].map((name) => readFileSync(join(folder, name)));
  const megabyte = randomBytes(1024 * 1024);
  const server = createServer({ key, cert }, (_, response) => {
    response.setHeader("content-length", MEGABYTES * megabyte.length);
    pipeline(Readable.from(Array<Buffer>(MEGABYTES).fill(megabyte)), response, () => {});
  });
  process.send?.(((await listenOn(server, 0, "127.0.0.1")).address() as AddressInfo).port);
  process.on("disconnect", () => process.exit());
}

async function measure(rounds: number): Promise<void> {
  const base = mkdtempSync(join(tmpdir(), "stemcode-bench-"));
  const [root, home] = [join(base, "work"), join(base, "home")];
  for (const folder of [root, home]) mkdirSync(folder);
  const request = "req -x509 -newkey ed25519 -nodes -subj /CN=localhost -keyout key -out cert";
  execFileSync("openssl", request.split(" "), { cwd: root, stdio: "ignore" });
  const server = fork(import.meta.filename, ["serve", root]);
  const settings = settingsSchema.parse({});
  const shell = createShell({
    paths: createPathPolicy({ root, home }),
    configuration: () => ({ settings, layers: [], trusted: true, withheld: [], warnings: [] }),
    env: process.env,
    isSecretAllowed: () => false,
  });
  const limits = { profile: "build", editMode: "allowEdits", shellMode: "default" } as const;
  const { signal } = new AbortController();

  async function run(line: string, change: Partial<CommandPlan>): Promise<{ ms: number; output: string }> {
    const engine = await shell.load();
    const plan = { ...(await engine.plan({ line }, limits, signal)), ...change };
    const start = performance.now();
    const terminal = await engine.start(plan, { signal, decideHost: async () => {} });
    const { exitCode } = await terminal.ended;
    const [ms, output] = [performance.now() - start, terminal.log.readTail()];
    if (exitCode !== 0) throw new Error(`${line} failed: ${output}`);
    return { ms, output };
  }

  /** The medians of a figure without and with the session's network, taken in turns. */
  async function compare(count: number, figure: (change: Partial<CommandPlan>) => Promise<number>) {
    const [without, within]: [number[], number[]] = [[], []];
    for (let round = 0; round < count; round++) {
      // The machine's own network, since making an empty one for each command takes longer than joining.
      without.push(await figure({ sessionNetwork: false, network: true }));
      within.push(await figure({}));
    }
    return [median(without), median(within)] as const;
  }

  try {
    const [port] = (await once(server, "message")) as [number];
    const first = await run("touch a", {});
    const [alone, joined] = await compare(rounds, async (change) => (await run("touch a", change)).ms);
    console.log(
      `A command takes ${alone.toFixed(1)} ms; joining adds ${(joined - alone).toFixed(1)} ms. The session's first took ${first.ms.toFixed(0)} ms.`,
    );
    // Without exceptions, so that even this address goes through the proxy where there is one.
    const line = `curl -sS --noproxy '' --cacert cert -o /dev/null -w '%{speed_download}' https://localhost:${port}/`;
    const speed = async (change: Partial<CommandPlan>) => Number((await run(line, change)).output) / 1e6;
    const [direct, proxied] = await compare(7, speed);
    console.log(
      `HTTPS on loopback: ${direct.toFixed(0)} MB/s direct, ${proxied.toFixed(0)} MB/s through the proxy (${((proxied / direct) * 100).toFixed(0)}%).`,
    );
    if (joined - alone > TARGET_MS || proxied / direct < TARGET_SHARE) process.exitCode = 1;
  } finally {
    server.disconnect();
    await shell.close();
    rmSync(base, { recursive: true, force: true });
  }
}

const [first = "101", folder = ""] = process.argv.slice(2);
await (first === "serve" ? serve(folder) : measure(Number(first)));
