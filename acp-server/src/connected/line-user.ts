// The user at a plain prompt: on a terminal, or with answers piped in.
import { createInterface } from "node:readline";
import { untilAborted } from "@stemcode/core/base/abort";
import { readApproval, toPermissionRequest } from "@stemcode/core/protocol/agent/acp-subscriber";
import { readForm } from "@stemcode/core/protocol/forms";
import type { Frontend } from "@stemcode/core/protocol/frontend";
import { UserRequests } from "@stemcode/core/client/user-requests";
import { type Keyboard, openKeyboard } from "../one-shot/keyboard.ts";
import { Progress } from "../one-shot/progress.ts";
import { answerRequest, askQuestion } from "../one-shot/questions.ts";

export interface LineUser extends Frontend {
  keyboard: Keyboard;
  /** Prints now, or once the open question has its answer, which nothing may push off the screen. */
  print(output: (progress: Progress) => void): void;
}

/** A line for each question. At the end of input every question is refused. */
function openPipe(): Keyboard {
  let lines: AsyncIterator<string, undefined> | undefined;
  let next: Promise<IteratorResult<string, undefined>> | undefined;
  return {
    async ask(prompt, { signal = new AbortController().signal, secret } = {}) {
      process.stderr.write(prompt);
      lines ??= createInterface({ input: process.stdin, crlfDelay: Infinity })[Symbol.asyncIterator]();
      const read = await untilAborted((next ??= lines.next()), signal).catch(() => undefined);
      if (read) next = undefined;
      const line = read?.value?.trim();
      process.stderr.write(`${secret ? "" : (line ?? (read ? "(no more input: no)" : ""))}\n`);
      return line;
    },
  };
}

export function createLineUser(root: string, progress = new Progress(true)): LineUser {
  const keyboard = (process.stdin.isTTY && openKeyboard()) || openPipe();
  let held: (() => void)[] | undefined;

  async function alone<T>(question: () => Promise<T>): Promise<T> {
    progress.endLine();
    held = [];
    try {
      return await question();
    } finally {
      const waiting = held;
      held = undefined;
      for (const output of waiting) output();
    }
  }
  const print: LineUser["print"] = (output) => {
    if (held) held.push(() => output(progress));
    else output(progress);
  };

  return {
    keyboard,
    print,
    attended: true,
    takesText: true,
    approve: (request, signal) =>
      alone(async () => {
        const params = toPermissionRequest("", request);
        const requests = new UserRequests((added) => added && void answerRequest(keyboard, added, root));
        return readApproval(params, (await requests.approve(params, undefined, signal)) as never);
      }),
    ask: (question, signal) =>
      alone(async () => {
        const content = await askQuestion(keyboard, question, signal);
        return content && readForm(question, { action: "accept", content });
      }),
    notify: (notice) => print((shown) => shown.show({ sessionUpdate: "notice", ...notice })),
  };
}
