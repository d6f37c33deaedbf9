import { VERSION } from "@stemcode/core/base/version";
import { parseCommandLine } from "./arguments.ts";
import { exit, reportFailure } from "./exit.ts";

/** Each takes the arguments after its name and returns the exit code. */
const SUBCOMMANDS: Map<string, () => Promise<(args: string[]) => Promise<number>>> = new Map([
  ["serve", async () => (await import("./serve/run.ts")).runServe],
  ["review", async () => (await import("./review/run.ts")).runReview],
  ["lsp", async () => (await import("./lsp/run.ts")).runLsp],
  ["trust", async () => (await import("./trust.ts")).runTrust],
  ["desktop", async () => (await import("./desktop/run.ts")).runDesktop],
  ["install", async () => (await import("./install/run.ts")).runInstall],
  ["login", async () => (await import("./connected/login.ts")).runLogin],
  ["logout", async () => (await import("./connected/login.ts")).runLogout],
  ["agent", async () => (await import("./connected/agent.ts")).runAgent],
  ["attach", async () => (await import("./connected/attach.ts")).runAttach],
  [
    "completions",
    async () => async (args) =>
      (await import("./completions.ts")).runCompletions(args, [...SUBCOMMANDS.keys()]),
  ],
]);

async function main(argv: string[]): Promise<number> {
  const subcommand = SUBCOMMANDS.get(argv[0] ?? "");
  if (subcommand) return (await subcommand())(argv.slice(1));
  // How the server starts an executor in a cloud session's sandbox.
  if (argv[0] === "--cloud-executor")
    return (await import("./serve/cloud/executor-main.ts")).runCloudExecutor(argv.slice(1));

  const args = parseCommandLine(argv);
  if (args.help || args.version) {
    process.stdout.write(
      args.help ? (await import("./usage.ts")).describeUsage([...SUBCOMMANDS.keys()]) : `${VERSION}\n`,
    );
    return 0;
  }
  // An editor signs in by running its usual command with `--onboard` added.
  if (args.acp && !args.onboard) return (await import("./acp-stdio.ts")).serveAcp(args);
  const prompt = args.onboard ? "/onboard" : args.doctor ? "/doctor" : args.prompt;
  if (args.interactive ?? (prompt === undefined && !args.stdin && !args.json && process.stdin.isTTY))
    return (await import("./terminal/local.ts")).runLocalTerminal({ ...args, prompt });
  return (await import("./one-shot/run.ts")).runOneShot({ ...args, prompt });
}

// Stdout belongs to the answer or the protocol, whatever a library logs.
console.log = console.info = console.debug = console.error;
// A reader that leaves early, such as `head`, must not crash a turn that is changing files.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

const argv = process.argv.slice(2);
void main(argv)
  .catch((error: unknown) =>
    reportFailure(error, { json: argv.includes("--json") || argv.includes("--jsonl") }),
  )
  .then(exit);
