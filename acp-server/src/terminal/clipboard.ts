import { spawn } from "node:child_process";
import { StemError } from "@stemcode/core/base/errors";
import { makeVisible } from "@stemcode/core/base/visible-text";
import { childEnv } from "@stemcode/core/system/child-env";
import { findProgram } from "@stemcode/core/workspace";
import type { TerminalUi } from "./ui-types.ts";
import { dim, wrap } from "./text.ts";

/** Over SSH, the clipboard of this machine is not the user's. */
function findCopier(env: NodeJS.ProcessEnv, root: string): string[] | undefined {
  const candidates = [
    process.platform === "darwin" && ["pbcopy"],
    env.WAYLAND_DISPLAY && ["wl-copy"],
    env.DISPLAY && ["xclip", "-selection", "clipboard"],
    env.DISPLAY && ["xsel", "--clipboard", "--input"],
  ];
  for (const candidate of env.SSH_CONNECTION ? [] : candidates) {
    const [name, ...args] = candidate || [];
    const program = name && findProgram(name, env, [root]);
    if (program) return [program, ...args];
  }
  return undefined;
}

function pipeTo([program = "", ...args]: string[], text: string): Promise<boolean> {
  return new Promise((resolve) => {
    const child = spawn(program, args, { env: childEnv(process.env), stdio: ["pipe", "ignore", "ignore"] });
    child.on("error", () => resolve(false)).on("exit", (code) => resolve(code === 0));
    child.stdin.on("error", () => {}).end(text);
  });
}

export async function copyAnswer(ui: TerminalUi): Promise<void> {
  const answer = ui.chat.transcript.items.findLast((item) => item.type === "message");
  if (answer?.type !== "message") throw new StemError("usage", "There is no answer to copy yet.");
  // It may be pasted into a shell.
  const text = makeVisible(answer.text.trim());
  const copier = findCopier(process.env, ui.layout.root);
  const copied = copier && (await pipeTo(copier, text));
  if (!copied) process.stdout.write(`\x1b]52;c;${Buffer.from(text).toString("base64")}\x07`);
  const note = copied
    ? "Copied the last answer."
    : "Sent the last answer to your terminal's clipboard (OSC 52).";
  ui.print(wrap(note, ui.layout.width, dim("• ")));
}
