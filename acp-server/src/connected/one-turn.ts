import { StemError } from "@stemcode/core/base/errors";
import type { ClientSession } from "@stemcode/core/client/session";
import { onInterrupt } from "../exit.ts";
import { openKeyboardOrPipe } from "../one-shot/keyboard.ts";
import { paint } from "../one-shot/paint.ts";
import { Progress } from "../one-shot/progress.ts";
import { connectInLines } from "./lines.ts";
import { type AgentArguments, resumeCommand } from "./options.ts";
import { prepare } from "./prepare.ts";

/** How long Ctrl-C waits for the server to stop the turn. */
const CANCEL_MS = 2000;

/** `stemcode agent "text"` without a terminal: the answer on stdout, and everything else on stderr. */
export async function runOneTurn(args: AgentArguments, text: string): Promise<number> {
  const { root, ...connection } = await prepare(args);
  const progress = new Progress(process.stdout.isTTY);
  const interrupt = new AbortController();
  let session: ClientSession | undefined;
  // A failed stream fails the prompt as well, with its own error.
  const lineRun = { onDetached: (error?: unknown) => (error ? undefined : session?.abandon()) };
  const { client, close } = connectInLines(
    { ...connection, lineRun },
    { root, progress, keyboard: openKeyboardOrPipe() },
  );
  onInterrupt((code) => {
    interrupt.abort(code);
    session?.stop();
    setTimeout(() => session?.abandon(), CANCEL_MS);
  });

  try {
    session = await client.open({ cwd: root, id: args.session, replay: false });
    if (interrupt.signal.aborted) return Number(interrupt.signal.reason);
    const { finished, stopReason, meta, error } = await session.prompt([{ type: "text", text }]);
    const succeeded = finished && !meta?.rejected;
    if (stopReason) progress.printAnswer();
    // Closing commits, so only finished work gets here.
    if (succeeded && meta?.type === "turn") await client.end(session.id, "close", interrupt.signal);
    progress.say(paint("dim", `To go on: ${resumeCommand(session.id)}`));
    if (interrupt.signal.aborted) return Number(interrupt.signal.reason);
    if (!stopReason && !error)
      throw new StemError("interrupted", "The turn goes on elsewhere, so its answer is not shown here.");
    return succeeded ? 0 : 1;
  } finally {
    await close();
  }
}
