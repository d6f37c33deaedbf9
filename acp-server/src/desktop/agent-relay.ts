import { spawn } from "node:child_process";
import { locateAsset } from "@stemcode/core/system/assets";
import { messageOf } from "@stemcode/core/base/errors";
import type { HostMessage } from "@stemcode/core/protocol/host";
import { fence } from "@stemcode/core/protocol/markdown";

/** How long the agent gets to end by itself once its input is closed, and then again after SIGTERM. */
const GRACE_MS = 3_000;
const QUOTED_STDERR = 1_500;

export interface AgentRelay {
  write(text: string): void;
  /** Resolves once the process has gone. Nothing is posted after the call. */
  stop(): Promise<void>;
}

/** Runs `stemcode --acp`. Its output is read only as fast as `post` settles, so a slow page fills no memory. */
export function relayAgent(cwd: string, post: (message: HostMessage) => Promise<void>): AgentRelay {
  const child = spawn(process.execPath, [locateAsset("stemcode.js"), "--acp"], { cwd, windowsHide: true });
  let stopping = false;
  let stderr = "";
  child.stdin.on("error", () => {});
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    stderr = (stderr + text).slice(-QUOTED_STDERR);
    process.stderr.write(text);
  });
  child.stdout.setEncoding("utf8").on("data", (text: string) => {
    if (stopping) return;
    child.stdout.pause();
    void post({ type: "acp", text }).then(() => child.stdout.resume());
  });
  const ended = new Promise<string>((resolve) => {
    child.on("error", (error) =>
      resolve(`Could not start the agent in \`${cwd}\` (${messageOf(error)}). Open a folder that exists.`),
    );
    child.on("close", (code, signal) => {
      const quoted = stderr.trim() && fence(stderr.trim());
      const advice = "Restart it; the conversation is kept. If it ends again, run `stemcode --doctor`.";
      resolve(`The agent ended unexpectedly (${signal ?? `exit code ${code}`}). ${advice}\n\n${quoted}`);
    });
  }).then((message) => void (stopping || post({ type: "exited", message })));

  return {
    write: (text) => void child.stdin.write(text),
    async stop() {
      stopping = true;
      child.stdin.end();
      child.stdout.resume();
      const timers = [
        setTimeout(() => child.kill(), GRACE_MS),
        setTimeout(() => child.kill("SIGKILL"), 2 * GRACE_MS),
      ];
      await ended;
      timers.forEach(clearTimeout);
    },
  };
}
