import { openSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Writable } from "node:stream";
import { ReadStream } from "node:tty";
import { untilAborted } from "@stemcode/core/base/abort";
import { orUndefined } from "@stemcode/core/base/fallible";

const TYPE_AHEAD_MS = 120;

export interface Keyboard {
  /** A line from the user, or undefined at the end of input or when the signal aborts. */
  ask(prompt: string, options?: { signal?: AbortSignal; secret?: boolean }): Promise<string | undefined>;
}

function openInput(): ReadStream | undefined {
  if (process.stdin.isTTY) return process.stdin;
  // With something piped in, the user is still at the terminal.
  const device = process.platform === "win32" ? "\\\\.\\CONIN$" : "/dev/tty";
  return orUndefined(() => new ReadStream(openSync(device, "r+")));
}

/** The user's terminal, if there is one to show a question on and read the answer from. */
export function openKeyboard(): Keyboard | undefined {
  const input = process.stderr.isTTY ? openInput() : undefined;
  if (!input) return undefined;
  return {
    async ask(prompt, { signal, secret } = {}) {
      const { createInterface } = await import("node:readline");
      // Keys typed before the question appeared must not answer it.
      const discard = (keys: Buffer) => keys.includes(3) && process.emit("SIGINT");
      input.setRawMode(true).on("data", discard).resume();
      await sleep(TYPE_AHEAD_MS);
      input.off("data", discard).setRawMode(false).pause();
      if (signal?.aborted) return undefined;

      const output = secret ? new Writable({ write: (_keys, _encoding, done) => done() }) : process.stderr;
      const lines = createInterface({ input, output, terminal: true, signal });
      if (secret) process.stderr.write(prompt);
      const answer = await new Promise<string | undefined>((resolve) => {
        lines
          .on("close", () => resolve(undefined))
          .on("SIGINT", () => {
            lines.close();
            if (!process.emit("SIGINT")) process.exit(130);
          });
        lines.question(prompt, resolve);
      });
      lines.close();
      if (secret || answer === undefined) process.stderr.write("\n");
      return answer?.trim();
    },
  };
}

/** A line for each question. At the end of input every question is refused. */
function openPipe(): Keyboard {
  let lines: AsyncIterator<string, undefined> | undefined;
  let next: Promise<IteratorResult<string, undefined>> | undefined;
  return {
    async ask(prompt, { signal = new AbortController().signal, secret } = {}) {
      process.stderr.write(prompt);
      const { createInterface } = await import("node:readline");
      lines ??= createInterface({ input: process.stdin, crlfDelay: Infinity })[Symbol.asyncIterator]();
      const read = await untilAborted((next ??= lines.next()), signal).catch(() => undefined);
      if (read) next = undefined;
      const line = read?.value?.trim();
      process.stderr.write(`${secret ? "" : (line ?? (read ? "(no more input: no)" : ""))}\n`);
      return line;
    },
  };
}

/** The user's terminal if it is stdin, and otherwise the answers that are piped in. */
export function openKeyboardOrPipe(): Keyboard {
  return (process.stdin.isTTY && openKeyboard()) || openPipe();
}
