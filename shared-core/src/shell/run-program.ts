import { resolve } from "node:path";
import type { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { onAbortDuring } from "../base/abort.ts";
import { startProcess } from "./process-tree.ts";

const DRAIN_MS = 500;

export interface ProgramRun {
  program: string;
  args: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  input?: string;
  timeoutSeconds: number;
  /** Of each stream, in characters. Past it, the middle is left out. */
  outputLimit: number;
  signal: AbortSignal;
}

export interface ProgramOutcome {
  stdout: string;
  stderr: string;
  /** How it failed, as in "exited with code 2". */
  failure?: string;
}

/** A program from the settings: a relative path starts at the workspace, and a bare name is looked up on PATH. */
export function locateProgram(command: string, root: string): string {
  return /[\\/]/.test(command) ? resolve(root, command) : command;
}

function collect(stream: Readable | null, limit: number): () => string {
  const half = Math.ceil(limit / 2);
  let text = "";
  let cut = false;
  stream?.setEncoding("utf8").on("data", (chunk: string) => {
    text += chunk;
    if (text.length <= 2 * half) return;
    cut = true;
    text = text.slice(0, half) + text.slice(-half);
  });
  // Whole words go, since half of a secret would pass the redactor.
  return () =>
    cut
      ? `${text.slice(0, half).replace(/\S{1,200}$/, "")}\n[… output left out …]\n${text.slice(half).replace(/^\S{1,200}/, "")}`
      : text;
}

/** Runs one of the user's own programs to its end, outside the sandbox. Rejects if it cannot start or is cancelled. */
export async function runProgram(run: ProgramRun): Promise<ProgramOutcome> {
  const { cwd, env, signal } = run;
  signal.throwIfAborted();
  const tree = await startProcess(run.program, run.args, { cwd, env, stdin: "pipe" });
  const { stdin, stdout, stderr } = tree.child;
  const [readOut, readErr] = [collect(stdout, run.outputLimit), collect(stderr, run.outputLimit)];
  // A program need not read its input.
  stdin?.on("error", () => {}).end(run.input);

  let timedOut = false;
  const stop = () => void tree.stop();
  const timer = setTimeout(() => {
    timedOut = true;
    stop();
  }, run.timeoutSeconds * 1000);
  tree.child.once("exit", () => clearTimeout(timer));
  const { exitCode } = await onAbortDuring(tree.exited, signal, stop);
  const drained = Promise.allSettled([stdout, stderr].flatMap((stream) => (stream ? finished(stream) : [])));
  await Promise.race([drained, sleep(DRAIN_MS, undefined, { ref: false })]);
  signal.throwIfAborted();

  const exit = exitCode === 0 ? undefined : `exited with code ${exitCode}`;
  return {
    stdout: readOut(),
    stderr: readErr(),
    failure: timedOut ? `timed out after ${run.timeoutSeconds} s` : exit,
  };
}
