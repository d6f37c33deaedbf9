// For a terminal that cannot move its cursor: plain lines in, plain lines out.
import { messageOf } from "@stemcode/core/base/errors";
import { onInterrupt } from "../exit.ts";
import { openKeyboard } from "../one-shot/keyboard.ts";
import { answerRequest, confirmFork } from "../one-shot/questions.ts";
import { Chat } from "./chat.ts";
import { findLocalCommand, withKeys } from "./local-commands.ts";
import { Feed } from "./render/index.ts";
import { greet } from "./status.ts";
import { clean } from "./text.ts";
import type { TerminalOptions, TerminalUi } from "./ui-types.ts";

export async function runLineMode({ connect, prompt }: TerminalOptions): Promise<number> {
  const keyboard = openKeyboard();
  if (!keyboard) throw new Error("With TERM=dumb, stderr must be the terminal too.");
  const ended = new AbortController();
  const ending = { commit: false, code: 0 };
  let feed: Feed | undefined;

  // The wrapping library adds escape sequences of its own.
  const write = (rows: string[]) =>
    void process.stdout.write(rows.map((row) => `${row.replace(/\x1b\[[\d;]*m/g, "")}\n`).join(""));
  let toldWait: unknown;
  const flush = () => {
    write(feed?.take(ui.layout, chat.phase) ?? []);
    // No row can go away here, so each wait is printed once.
    const { wait } = chat.transcript;
    if (wait && wait !== toldWait)
      write([wait.title, wait.description ?? []].flat().map((text) => clean(text)));
    toldWait = wait;
  };
  const chat: Chat = new Chat({
    changed: flush,
    requested: (request) => void answerRequest(keyboard, request, chat.root),
    offerFork: (reason) => confirmFork(keyboard, reason),
    offerDraft: (text) => write(["", "Not sent:", clean(text)]),
    opened(turnId) {
      if (!turnId) write([`${greet(chat.root)} · /help lists the commands`]);
      feed = new Feed(chat.transcript, ui.layout.width, turnId);
      flush();
      feed.typed = chat.ownTurns;
    },
    answered: (text) => withKeys(text, chat),
    disconnected: () => ended.abort(),
  });
  const ui: TerminalUi = {
    chat,
    get layout() {
      return {
        width: (process.stdout.columns || 80) - 1,
        root: chat.root,
        full: chat.transcript.toolOutput === "full",
      };
    },
    print: write,
    clear: () => write(["This terminal cannot be cleared."]),
    dictate: async () => write(["Dictation needs a terminal that can edit a draft."]),
    switchSession: async () => chat.queue.send("/resume"),
    leave() {
      ending.commit = true;
      ended.abort();
    },
  };
  const leave = (code: number) => {
    ending.code = code;
    ended.abort();
  };
  process.on("SIGINT", () => (chat.turn ? chat.interrupt() : leave(130)));
  onInterrupt(leave, ["SIGTERM", "SIGHUP"]);
  const stopped = new Promise((resolve) => ended.signal.addEventListener("abort", resolve));

  try {
    await chat.open(await connect());
    for (let line = prompt; ; line = undefined) {
      await Promise.race([chat.queue.whenIdle(), stopped]);
      if (!ended.signal.aborted) line ??= (write([""]), await keyboard.ask("> ", { signal: ended.signal }));
      if (line === undefined || ended.signal.aborted) return ending.code;
      const local = findLocalCommand(line);
      if (local) await (async () => local(ui))().catch((error: unknown) => write([clean(messageOf(error))]));
      else if (line) chat.queue.send(line);
    }
  } finally {
    await chat.close({ commit: ending.commit, signal: new AbortController().signal });
    if (chat.resumeCommand) write(["", `To continue: ${chat.resumeCommand}`]);
  }
}
