import { StemError } from "@stemcode/core/base/errors";
import { OPTIONS, parseOptions } from "./arguments.ts";
import { exit } from "./exit.ts";

/**
 * Reads a subcommand's arguments. With `--help` it prints the usage and exits. With more bare words than
 * `mostWords` it fails, and shows the usage.
 */
export async function parseSubcommand<const Options extends Parameters<typeof parseOptions>[1]>(
  args: string[],
  { usage, mostWords = 0 }: { usage: string; mostWords?: number },
  options: Options,
): Promise<ReturnType<typeof parseOptions<Options>>> {
  const parsed = parseOptions<Options>(args, { ...options, help: OPTIONS.help });
  if ("help" in parsed.values) {
    process.stdout.write(`${usage.trimEnd()}\n`);
    await exit(0);
  }
  const extra = parsed.positionals[mostWords];
  if (extra === undefined) return parsed;
  const fault = `"${extra}" is not an option. To send this as a prompt, use -p.`;
  throw new StemError("usage", `${fault}\n\n${usage.trimEnd()}`);
}
