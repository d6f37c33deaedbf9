import { parseArgs } from "node:util";
import { suggestNearest } from "@stemcode/core/base/nearest";
import { codeOf, messageOf, StemError } from "@stemcode/core/base/errors";

export const OPTIONS = {
  prompt: { type: "string", short: "p" },
  interactive: { type: "boolean" },
  stdin: { type: "boolean" },
  json: { type: "boolean" },
  jsonl: { type: "boolean" },
  yes: { type: "boolean", short: "y" },
  session: { type: "string" },
  continue: { type: "boolean" },
  "no-old-reader": { type: "boolean" },
  cwd: { type: "string" },
  profile: { type: "string" },
  model: { type: "string" },
  thinking: { type: "string" },
  "sandbox-mode": { type: "string" },
  "permission-mode": { type: "string" },
  acp: { type: "boolean" },
  connected: { type: "boolean" },
  doctor: { type: "boolean" },
  onboard: { type: "boolean" },
  // StemCode never checks for updates by itself, so this is always in force.
  "no-update-check": { type: "boolean" },
  version: { type: "boolean", short: "v" },
  help: { type: "boolean", short: "h" },
} as const;

export type Arguments = ReturnType<typeof parseArgs<{ options: typeof OPTIONS }>>["values"];

/** `parseArgs`, with its failures as usage errors. */
export function parseOptions<
  const Options extends NonNullable<NonNullable<Parameters<typeof parseArgs>[0]>["options"]>,
>(
  args: string[],
  options: Options,
): ReturnType<typeof parseArgs<{ args: string[]; options: Options; allowPositionals: true }>> {
  try {
    return parseArgs({ args, options, allowPositionals: true });
  } catch (error) {
    const unknown =
      codeOf(error) === "ERR_PARSE_ARGS_UNKNOWN_OPTION" ? /'(.*?)'/.exec(messageOf(error))?.[1] : undefined;
    const names = Object.keys(options).map((name) => `--${name}`);
    const fault = unknown
      ? `Unknown option ${unknown}.${suggestNearest(unknown, names)}`
      : messageOf(error).replace(/\.?$/, ".");
    throw new StemError("usage", `${fault} See stemcode --help.`);
  }
}

/** Reads the main command's options. Bare words are the prompt. */
export function parseCommandLine(args: string[]): Arguments {
  const { values, positionals } = parseOptions(args, OPTIONS);
  // `--jsonl` is `--json` with the updates in front.
  values.json ??= values.jsonl;
  if (values.session !== undefined && values.continue)
    throw new StemError("usage", "Give --session or --continue, not both.");
  if (values.interactive && (values.json ?? values.stdin))
    throw new StemError(
      "usage",
      "--interactive takes the keyboard and the screen, so it cannot go with --stdin or --json.",
    );
  if (values.connected && !values.acp)
    throw new StemError("usage", "--connected goes with --acp. In a terminal, use stemcode agent.");
  const local = (["yes", "permission-mode", "profile", "model", "thinking"] as const).find(
    (name) => values[name] !== undefined,
  );
  if (values.connected && local)
    throw new StemError(
      "usage",
      `--${local} cannot go with --connected: a server's calls always ask, and its sessions are set up in the editor.`,
    );
  const words = [values.prompt ?? [], positionals].flat();
  return { ...values, prompt: words.length > 0 ? words.join(" ") : undefined };
}
