import { messageOf } from "@stemcode/core/base/errors";
import type { HostMessage } from "@stemcode/core/protocol/host";
import { fence } from "@stemcode/core/protocol/markdown";
import { execa, type ResultPromise } from "execa";
import type { Log } from "./log.ts";
import type { Launch } from "./settings.ts";

/** How long the agent gets to end by itself once its input is closed, and then again after SIGTERM. */
const GRACE_MS = 2_000;
const QUOTED_STDERR = 1_500;

interface Running {
  write(text: string): void;
  stop(): Promise<void>;
}

export function spawnAgent({
  program,
  args,
  cwd,
  env,
}: Launch): ResultPromise<{ buffer: false; reject: false }> {
  return execa(program, args, {
    cwd,
    // Windows would otherwise look for the program in the repository first.
    env: { ...env, NoDefaultCurrentDirectoryInExePath: "1" },
    buffer: false,
    reject: false,
    cleanup: false,
    forceKillAfterDelay: GRACE_MS,
  });
}

/** Runs one agent at a time, and relays its text without reading it. */
export class AgentProcess {
  readonly #log: Log;
  #running?: Running;
  #stopped: Promise<unknown> = Promise.resolve();
  /** Counts starts and stops, so that whatever a later one has overtaken keeps quiet. */
  #generation = 0;

  constructor(log: Log) {
    this.#log = log;
  }

  async start(plan: () => Launch, post: (message: HostMessage) => void): Promise<void> {
    const stopped = this.stop();
    const generation = this.#generation;
    await stopped;
    if (generation !== this.#generation) return;
    const report = (message: HostMessage): void => {
      if (generation !== this.#generation) return;
      if (message.type === "exited") this.#log.write("error", message.message);
      post(message);
    };
    try {
      this.#running = this.#spawn(plan(), report);
      report({ type: "started" });
    } catch (error) {
      report({ type: "exited", message: messageOf(error) });
    }
  }

  write(text: string): void {
    this.#running?.write(text);
  }

  async stop(): Promise<void> {
    this.#generation++;
    if (this.#running) this.#stopped = this.#running.stop();
    this.#running = undefined;
    await this.#stopped;
  }

  #spawn(launch: Launch, report: (message: HostMessage) => void): Running {
    const { program, cwd } = launch;
    this.#log.write("info", `Starting ${program} in ${cwd}`);
    const child = spawnAgent(launch);
    let stderr = "";
    child.stdout.setEncoding("utf8").on("data", (text: string) => report({ type: "acp", text }));
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      stderr = (stderr + text).slice(-QUOTED_STDERR);
      this.#log.write("info", text);
    });
    const ended = child.then(({ exitCode, signal, code }) => {
      const how = signal ?? `exit code ${exitCode}`;
      const message =
        child.pid === undefined
          ? `Could not run \`${program}\` (${code}). Correct the setting \`stemcode.command\`, or clear it to use the built-in agent.`
          : `The agent ended unexpectedly (${how}).\n\n${stderr.trim() && fence(stderr.trim())}`;
      report({ type: "exited", message });
    });
    return {
      write: (text) => {
        if (child.stdin.writable) child.stdin.write(text);
      },
      stop: async () => {
        child.stdin.end();
        const timer = setTimeout(() => child.kill(), GRACE_MS);
        await ended;
        clearTimeout(timer);
      },
    };
  }
}
