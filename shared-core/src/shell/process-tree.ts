import { type ChildProcess, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { constants } from "node:os";
import { locateSystemProgram } from "../system/windows.ts";
import { codeOf, messageOf, StemError } from "../base/errors.ts";
import { findProgram } from "./find-program.ts";

/** How a process ended. One that a signal ended has the shell's code for that, 128 plus its number. */
export interface Exit {
  exitCode: number;
  signal?: NodeJS.Signals;
}

/** A child process and everything that it starts. */
export interface ProcessTree {
  /** Listen to its streams at once: output that nobody reads by the next tick is dropped. */
  child: ChildProcess;
  /** Settles when the child has exited and what it left behind has been ended. Never rejects. */
  exited: Promise<Exit>;
  /** Asks the whole tree to end, and kills what is left after two seconds. */
  stop(): Promise<void>;
}

export interface ProcessOptions {
  cwd: string;
  /** The whole environment; see `childEnv`. */
  env: NodeJS.ProcessEnv;
  /** Ignored unless `pipe`. */
  stdin?: "pipe" | "ignore";
  /** A file descriptor for both stdout and stderr, which are pipes otherwise. */
  output?: number;
  /** Further two-way pipes, from descriptor 3 on. */
  extraPipes?: number;
}

// The watchdog acts when its stdin closes, which the kernel does even when StemCode is killed. A process that
// left the group with `setsid` is still found on Linux, by the mark that it inherited in its environment.
const WATCHDOG = `
read -r group; read -r _
marked() { grep -lsF "$1" /proc/[0-9]*/environ | cut -d/ -f3; }
alive() { if [ -d /proc/self ]; then [ -n "$(marked "$1")" ]; else kill -0 "-$group"; fi; }
kill -TERM \${group:+"-$group"} $(marked "$1")
tries=0
while [ $tries -lt 40 ] && alive "$1"; do sleep 0.05; tries=$((tries + 1)); done
kill -KILL \${group:+"-$group"} $(marked "$1")`;

/** Starts a shell script that outlives StemCode, and whose stdin closes when StemCode ends. */
export function startWatchdog(
  script: string,
  argument: string,
): { tell(line: string): void; fire(): Promise<void> } {
  const watchdog = spawn("/bin/sh", ["-c", script, "stemcode-watchdog", argument], {
    cwd: "/",
    env: { PATH: "/usr/bin:/bin:/run/current-system/sw/bin" },
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
  const done = once(watchdog, "exit").catch(() => {});
  watchdog.stdin.on("error", () => {});
  watchdog.unref();
  return {
    tell: (line) => void watchdog.stdin.write(`${line}\n`),
    async fire() {
      watchdog.ref();
      watchdog.stdin.end();
      await done;
    },
  };
}

/** Waits for the process itself, and not for its pipes, which a child of its own may hold open. */
export function watchExit(child: ChildProcess): Promise<Exit> {
  return new Promise((resolve) => {
    child.once("exit", (code, signal) =>
      resolve(signal ? { exitCode: 128 + constants.signals[signal], signal } : { exitCode: code ?? 1 }),
    );
  });
}

/** The error for a program that did not start. */
export function describeFailure(program: string, error: unknown): StemError {
  const cause =
    codeOf(error) === "ENOENT"
      ? "it was not found, or its working folder is missing. Install it, or give its full path."
      : messageOf(error);
  return new StemError("failed", `Could not start ${program}: ${cause}`, { cause: error });
}

/** Left to itself, Windows tries the working folder first, and reports a missing program only as exit code 1. */
function locateOnWindows(program: string, env: NodeJS.ProcessEnv): string {
  if (process.platform !== "win32" || /[\\/]/.test(program)) return program;
  const found = findProgram(program, env, []);
  if (found) return found;
  throw describeFailure(program, Object.assign(new Error("not on PATH"), { code: "ENOENT" }));
}

/**
 * Starts a program without a terminal. Its whole tree ends when it exits, on `stop`, and when StemCode ends.
 * Rejects with a `StemError` that names the program if it cannot start.
 */
export async function startProcess(
  program: string,
  args: string[],
  options: ProcessOptions,
): Promise<ProcessTree> {
  const { execa } = await import("execa");
  const mark = `STEMCODE_TREE_${randomBytes(8).toString("hex")}`;
  const watchdog = process.platform === "win32" ? undefined : startWatchdog(WATCHDOG, mark);
  // execa's types list only the first few descriptors, but it takes any.
  const output = (options.output ?? "pipe") as "pipe";
  const subprocess = execa(locateOnWindows(program, options.env), args, {
    cwd: options.cwd,
    env: { ...options.env, [mark]: "1" },
    extendEnv: false,
    stdio: [
      options.stdin ?? "ignore",
      output,
      output,
      ...Array<"pipe">(options.extraPipes ?? 0).fill("pipe"),
    ],
    detached: watchdog !== undefined,
    buffer: false,
    reject: false,
  });
  if (subprocess.pid === undefined) {
    await watchdog?.fire();
    throw describeFailure(program, await subprocess);
  }
  const child = subprocess as unknown as ChildProcess;
  watchdog?.tell(String(child.pid));
  const exit = watchExit(child);

  async function endTree(): Promise<void> {
    if (watchdog) return watchdog.fire();
    if (child.exitCode !== null) return;
    const taskkill = locateSystemProgram("taskkill.exe");
    await execa(taskkill, ["/T", "/F", "/PID", String(child.pid)], { reject: false });
    // A policy can forbid taskkill, and then a cancel would wait for ever.
    child.kill();
  }

  const exited = exit.then(async (result) => {
    await endTree();
    return result;
  });
  return {
    child,
    exited,
    async stop() {
      await endTree();
      await exited;
    },
  };
}
