import { findHome } from "@stemcode/core/system/home";
import { parseSubcommand } from "../subcommand.ts";
import { serveFindings } from "./server.ts";

const USAGE = `Usage: stemcode lsp

A language server on stdin and stdout. It shows the findings of the latest
review as diagnostics, with actions to apply a suggestion or dismiss one.
`;

/** `stemcode lsp`. The protocol's `exit`, or the end of stdin, ends the process. */
export async function runLsp(args: string[]): Promise<number> {
  // Editors add these two options by habit.
  const options = { stdio: { type: "boolean" }, clientProcessId: { type: "string" } } as const;
  await parseSubcommand(args, { usage: USAGE }, options);
  serveFindings(findHome(process.env));
  return new Promise(() => {});
}
