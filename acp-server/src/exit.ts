import { constants } from "node:os";
import { codeOf, messageOf } from "@stemcode/core/base/errors";
import { makeVisible } from "@stemcode/core/base/visible-text";

/** Prints a failure, from the core or through ACP, and returns its exit code. */
export function reportFailure(
  error: unknown,
  { json, ...details }: { json?: boolean } & Record<string, unknown>,
): number {
  const code = codeOf(error);
  const errorCode = code && /^[a-z_]+$/.test(code) ? code : "failed";
  const message = makeVisible(messageOf(error));
  if (json) process.stdout.write(`${JSON.stringify({ status: "error", errorCode, message, ...details })}\n`);
  else process.stderr.write(`stemcode: ${message}\n`);
  return ["usage", "invalid_settings", "no_provider", "session_not_found", "too_large"].includes(errorCode)
    ? 2
    : 1;
}

/** Calls `stop` with the signal's exit code at the first Ctrl-C, TERM or hang-up. A second one exits at once. */
export function onInterrupt(
  stop: (exitCode: number) => void,
  signals: NodeJS.Signals[] = ["SIGINT", "SIGTERM", "SIGHUP"],
): void {
  let stopping = false;
  for (const signal of signals) {
    process.on(signal, () => {
      const code = 128 + constants.signals[signal];
      if (stopping) process.exit(code);
      stopping = true;
      stop(code);
    });
  }
}

/** Exits once the output has been written, without waiting for idle sockets. */
export async function exit(code: number): Promise<never> {
  await Promise.all(
    [process.stdout, process.stderr].map((stream) => new Promise((resolve) => stream.write("", resolve))),
  );
  process.exit(code);
}
