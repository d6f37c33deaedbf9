import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { StemError } from "@stemcode/core/base/errors";
import { formatSize, LIMITS } from "@stemcode/core/base/limits";
import type { RpcMessage } from "@stemcode/core/client/json-rpc";
import { type ClientOptions, SessionClient } from "@stemcode/core/client/session-client";
import type { AgentOptions } from "./api.ts";

/** This file is bundled into `dist/sdk`. */
const PROGRAM = fileURLToPath(new URL("../stemcode.js", import.meta.url));
const KEPT_STDERR = 2000;

/** Runs the package's own `stemcode --acp`, and connects a client to it. */
export function spawnAgent(
  { env, model, profile, sandboxMode, permissionMode, yes }: AgentOptions,
  options: ClientOptions,
): { client: SessionClient; close(this: void): Promise<void> } {
  const flags = Object.entries({
    model,
    profile,
    "sandbox-mode": sandboxMode,
    "permission-mode": permissionMode,
  }).flatMap(([name, value]) => (value === undefined ? [] : `--${name}=${value}`));
  const child = spawn(process.execPath, [PROGRAM, "--acp", ...flags, ...(yes ? ["--yes"] : [])], {
    env: { ...process.env, ...env },
    windowsHide: true,
  });
  const client = new SessionClient((message) => {
    const line = `${JSON.stringify(message)}\n`;
    // The agent would end the connection, and with it every session.
    if (Buffer.byteLength(line) > LIMITS.message)
      throw new StemError(
        "too_large",
        `That is over the limit of ${formatSize(LIMITS.message)}. Put it in a file.`,
      );
    child.stdin.write(line);
  }, options);
  let stderr = "";
  child.stderr
    .setEncoding("utf8")
    .on("data", (text: string) => (stderr = (stderr + text).slice(-KEPT_STDERR)));
  // A write to an agent that has gone is reported by its exit.
  child.stdin.on("error", () => {});
  child.on("error", (error) => (stderr = error.message));
  createInterface({ input: child.stdout }).on("line", (line) =>
    client.rpc.receive(JSON.parse(line) as RpcMessage),
  );
  const exited = new Promise<void>((resolve) =>
    child.on("close", (code, signal) => {
      client.rpc.close(
        new StemError("failed", `The agent ended (${signal ?? `code ${code}`}). ${stderr}`.trim()),
      );
      resolve();
    }),
  );
  return {
    client,
    close() {
      client.rpc.close(new StemError("interrupted", "The agent was closed. Call startAgent for another."));
      child.stdin.end();
      return exited;
    },
  };
}
