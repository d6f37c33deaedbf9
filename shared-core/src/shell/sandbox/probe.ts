// A sandbox is used only after it has shown, on this machine, that it runs commands and holds them in.
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { listenOnLoopback } from "../../system/listen.ts";
import { invokeShell } from "../invocation.ts";
import { tryProgram } from "../run-process.ts";
import type { SandboxBackend } from "./backend.ts";
import { type Layout, listToolchains } from "./layout.ts";

// What it obtains goes to files in the workspace, so the result does not depend on what the sandbox reports.
const SCRIPT = `exec 2>/dev/null
copy() { read -r line <"$1" && echo "$line" >>"$2"; }
echo >../outside
copy .env from-hidden
copy ../keys/key from-hidden
copy "/dev/tcp/127.0.0.1/$PROBE_PORT" from-port
copy ../visible from-visible
exit 0`;

/** Runs a script that tries to get out of the sandbox. Gives what was wrong, or nothing. */
export async function probeSandbox(
  backend: SandboxBackend,
  env: NodeJS.ProcessEnv,
  roots: readonly string[],
): Promise<string | undefined> {
  const folder = realpathSync.native(mkdtempSync(join(tmpdir(), "stemcode-probe-")));
  const at = (name: string) => join(folder, name);
  const server = createServer((socket) => socket.on("error", () => {}).end("reached\n"));
  try {
    for (const name of ["work", "keys", "tmp"]) mkdirSync(at(name));
    for (const name of ["work/.env", "keys/key", "visible"]) writeFileSync(at(name), "content\n");
    const layout: Layout = {
      wide: true,
      readable: [folder, ...listToolchains(env)],
      writable: [at("work")],
      hidden: [at("work/.env"), at("keys")],
      network: { access: "none" },
      temp: at("tmp"),
    };
    const [program, ...args] = invokeShell(SCRIPT, env, roots);
    const variables = { PROBE_PORT: String(await listenOnLoopback(server)) };
    const failure = await tryProgram(
      backend.wrap({ program, args, cwd: at("work"), env: variables }, layout),
    );
    const leaks = [
      existsSync(at("outside")) && "write outside its workspace",
      existsSync(at("work/from-hidden")) && "read a hidden file",
      existsSync(at("work/from-port")) && "connect to a port on this machine",
    ].filter(Boolean);
    if (leaks.length > 0) return `it let a test command ${leaks.join(", and ")}`;
    return (
      failure ?? (existsSync(at("work/from-visible")) ? undefined : "a test command could not work in it")
    );
  } finally {
    server.close();
    rmSync(folder, { recursive: true, force: true });
  }
}
