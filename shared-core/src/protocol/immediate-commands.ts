import { parseCommand } from "./parse-command.ts";

const ANY = /^/;
const STATUS = /^(status)?$/i;

/** The commands that only show or change settings, each with the arguments for which that holds. */
export const IMMEDIATE_COMMANDS: Record<string, RegExp> = {
  allow: ANY,
  autocommit: /^(on|off|status)?$/i,
  budget: STATUS,
  deny: ANY,
  diff: ANY,
  help: ANY,
  lsp: STATUS,
  mcp: STATUS,
  permissions: ANY,
  profile: ANY,
  reasoning: ANY,
  redact: ANY,
  rename: ANY,
  rules: ANY,
  session: ANY,
  terminals: ANY,
  thinking: ANY,
  tooloutput: ANY,
  trust: ANY,
  version: ANY,
};

/** Whether this text is a command that need not wait for the running turn. */
export function isImmediate(text: string): boolean {
  const { name = "", argument = "" } = parseCommand(text) ?? {};
  return Object.hasOwn(IMMEDIATE_COMMANDS, name) && IMMEDIATE_COMMANDS[name]!.test(argument);
}
