import { StemError } from "@stemcode/core/base/errors";
import { parseSubcommand } from "../subcommand.ts";
import { SHARED_OPTIONS } from "./options.ts";

const USAGE = `Usage: stemcode agent ["text"] [--session KEY] [--cwd DIR] [--sandbox-mode MODE]

Opens the terminal UI on a session of the server that you are logged in to. Its
tools run in this folder, and every call asks first. Without a terminal it runs
one turn, and reads a line of stdin for each question.`;

/** `stemcode agent`: a server's session, with this machine as its executor. */
export async function runAgent(args: string[]): Promise<number> {
  const { values, positionals } = await parseSubcommand(
    args,
    { usage: USAGE, mostWords: Infinity },
    { ...SHARED_OPTIONS, session: { type: "string" } },
  );
  const options = { ...values, prompt: positionals.join(" ").trim() || undefined };
  if (process.stdin.isTTY && process.stdout.isTTY)
    return (await import("./terminal.ts")).runConnectedTerminal(options);
  if (!options.prompt)
    throw new StemError(
      "usage",
      'The terminal UI needs a terminal. In a script, give a prompt: stemcode agent "text".',
    );
  return (await import("./one-turn.ts")).runOneTurn(options, options.prompt);
}
