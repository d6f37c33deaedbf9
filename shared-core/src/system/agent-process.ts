// Runs `stemcode --acp` for a host of the chat view, such as VS Code or the desktop window.
import { execa, type ResultPromise } from "execa";
import { messageOf } from "../base/errors.ts";

const QUOTED_STDERR = 1_500;

export interface AgentLaunch {
  program: string;
  args: string[];
  cwd: string;
  /** Added to this process's environment. */
  env?: NodeJS.ProcessEnv;
}

/** The messages of the host contract that concern the agent. Output is read only as fast as this settles. */
type Post = (
  message: { type: "started" } | { type: "acp"; text: string } | { type: "exited"; message: string },
) => unknown;

export interface AgentHost {
  /** How long the agent gets to end by itself once its input is closed, and then again after SIGTERM. */
  graceMs: number;
  /** Gets the agent's stderr as `stderr`, and a line on each start and each unasked exit. */
  log(level: "info" | "error" | "stderr", text: string): void;
  explainStartFailure(launch: AgentLaunch, code?: string): string;
  explainExit(how: string, stderr: string): string;
}

export function spawnAgent(
  { program, args, cwd, env }: AgentLaunch,
  forceKillAfterDelay?: number,
): ResultPromise<{ buffer: false; reject: false }> {
  return execa(program, args, {
    cwd,
    // Windows would otherwise look for the program in the repository first.
    env: { ...env, NoDefaultCurrentDirectoryInExePath: "1" },
    buffer: false,
    reject: false,
    cleanup: false,
    forceKillAfterDelay,
  });
}

/** Runs one agent at a time, and relays its text without reading it. */
export class AgentProcess {
  readonly #host: AgentHost;
  #child?: ReturnType<typeof spawnAgent>;
  #stopped: Promise<unknown> = Promise.resolve();
  /** Counts starts and stops, so that a start or a message that a later one has overtaken is dropped. */
  #generation = 0;

  constructor(host: AgentHost) {
    this.#host = host;
  }

  /** Starts an agent once the last one has gone, and `after` has settled. */
  async start(plan: () => AgentLaunch, post: Post, after?: Promise<unknown>): Promise<void> {
    const stopped = this.stop();
    const generation = this.#generation;
    await Promise.all([stopped, after]);
    if (generation !== this.#generation) return;
    const report: Post = (message) => {
      if (generation !== this.#generation) return undefined;
      if (message.type === "exited") this.#host.log("error", message.message);
      return post(message);
    };
    try {
      this.#spawn(plan(), report);
      report({ type: "started" });
    } catch (error) {
      report({ type: "exited", message: messageOf(error) });
    }
  }

  write(text: string): void {
    if (this.#child?.stdin.writable) this.#child.stdin.write(text);
  }

  /** Resolves once the process has gone. Nothing is posted after the call. */
  async stop(): Promise<void> {
    const child = this.#child;
    this.#generation++;
    this.#child = undefined;
    if (child) {
      child.stdin.end();
      child.stdout.resume();
      const timer = setTimeout(() => child.kill(), this.#host.graceMs);
      this.#stopped = child.finally(() => clearTimeout(timer));
    }
    await this.#stopped;
  }

  #spawn(launch: AgentLaunch, report: Post): void {
    const host = this.#host;
    host.log("info", `Starting ${launch.program} in ${launch.cwd}`);
    const child = (this.#child = spawnAgent(launch, host.graceMs));
    let stderr = "";
    child.stdout.setEncoding("utf8").on("data", (text: string) => {
      child.stdout.pause();
      void Promise.resolve(report({ type: "acp", text })).then(() => child.stdout.resume());
    });
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      stderr = (stderr + text).slice(-QUOTED_STDERR);
      host.log("stderr", text);
    });
    void child.then(({ exitCode, signal, code }) => {
      const message =
        child.pid === undefined
          ? host.explainStartFailure(launch, code)
          : host.explainExit(signal ?? `exit code ${exitCode}`, stderr.trim());
      report({ type: "exited", message });
    });
  }
}
