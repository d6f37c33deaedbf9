// The user at a plain prompt: on a terminal, or with answers piped in.
import { createInterface } from "node:readline";
import { untilAborted } from "@stemcode/core/base/abort";
import { readApproval, toPermissionRequest } from "@stemcode/core/protocol/client/channel";
import { readForm, toForm } from "@stemcode/core/protocol/client/forms";
import type { ApprovalRequest, Frontend } from "@stemcode/core/protocol/frontend";
import { type Keyboard, openKeyboard } from "../one-shot/keyboard.ts";
import { Progress } from "../one-shot/progress.ts";
import { askApproval, askForm } from "../one-shot/questions.ts";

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

/** Padding can push the start of a command off the screen, and leave a harmless end in view. */
function warnOfLength(request: ApprovalRequest): ApprovalRequest {
  const [columns, rows] = [process.stderr.columns || 80, process.stderr.rows || 24];
  const height = (request.view.content ?? [])
    .flatMap((item) =>
      item.type === "content" && item.content.type === "text" ? item.content.text.split("\n") : [],
    )
    .reduce((sum, line) => sum + Math.ceil((line.replaceAll("\t", "        ").length + 2) / columns), 0);
  if (height < rows - 4) return request;
  return {
    ...request,
    reason: `It is about ${height} lines long: scroll up to its start. ${request.reason}`,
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
        const params = toPermissionRequest("", warnOfLength(request));
        return readApproval(params, await askApproval(keyboard, params, root, signal));
      }),
    ask: (question, signal) =>
      alone(async () => {
        const form = { mode: "form" as const, sessionId: "", message: question.message };
        return readForm(
          question,
          await askForm(keyboard, { ...form, requestedSchema: toForm(question) }, signal),
        );
      }),
    notify: (notice) => print((shown) => shown.show({ sessionUpdate: "notice", ...notice })),
  };
}
