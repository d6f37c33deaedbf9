import { findHome } from "@stemcode/core/config/home";
import { StemError } from "@stemcode/core/base/errors";
import { parseOptions } from "../arguments.ts";
import { serveFindings } from "./server.ts";

const USAGE = `Usage: stemcode lsp

A language server on stdin and stdout. It shows the findings of the latest
review as diagnostics, with actions to apply a suggestion or dismiss one.
`;

/** `stemcode lsp`. The protocol's `exit`, or the end of stdin, ends the process. */
export async function runLsp(args: string[]): Promise<number> {
  const { values, positionals } = parseOptions(args, {
    // Editors add these two by habit.
    stdio: { type: "boolean" },
    clientProcessId: { type: "string" },
    help: { type: "boolean", short: "h" },
  });
  if (positionals.length > 0)
    throw new StemError("usage", "stemcode lsp takes no arguments. To send this as a prompt, use -p.");
  if (values.help) return (process.stdout.write(USAGE), 0);
  serveFindings(findHome(process.env));
  return new Promise(() => {});
}
