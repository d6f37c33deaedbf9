import { StemError } from "@stemcode/core/base/errors";
import type { Frontend } from "@stemcode/core/protocol/frontend";
import type { ServerClient } from "@stemcode/core/remote/server-client";
import { parseOptions } from "../arguments.ts";
import { onInterrupt } from "../exit.ts";
import { openWorkspace } from "./executor/workspace.ts";
import { createLineUser } from "./line-user.ts";
import { runInLines } from "./lines.ts";
import { SHARED_OPTIONS } from "./options.ts";
import { prepare } from "./prepare.ts";

const USAGE = `Usage: stemcode attach [KEY] [--cwd DIR] [--sandbox-mode MODE]

Runs the tools of a server's session in this folder, until Ctrl-C. Without a key
it offers the recent sessions. Every call asks first: answer at the terminal, or
pipe in a line for each question. The end of input refuses.`;

const OFFERED = 10;

async function pickSession(server: ServerClient, user: Frontend, signal: AbortSignal): Promise<string> {
  const { sessions } = await server.call("listSessions", { query: { limit: OFFERED }, signal });
  if (sessions.length === 0)
    throw new StemError(
      "session_not_found",
      `There is no session yet. Start one at ${server.url}, or with \`stemcode agent\`.`,
    );
  const oneLine = (text: string) => text.replace(/\s+/g, " ").slice(0, 80);
  const options = sessions
    .slice(0, OFFERED)
    .map(({ key, title, user: owner, execution, status, updatedAt }) => ({
      value: key,
      label: oneLine(title) || "Untitled",
      description: oneLine([owner, execution, status, new Date(updatedAt).toLocaleString()].join(" · ")),
    }));
  const [key] = (await user.ask({ message: "Attach to which session?", options }, signal)) ?? [];
  if (key === undefined)
    throw new StemError("usage", "No session was chosen. To name one: stemcode attach KEY");
  return key;
}

/** `stemcode attach`: this machine as the executor of a session that is driven from elsewhere. */
export async function runAttach(args: string[]): Promise<number> {
  const { values, positionals } = parseOptions(args, SHARED_OPTIONS);
  if (values.help) return (process.stdout.write(`${USAGE}\n`), 0);
  if (positionals.length > 1) throw new StemError("usage", USAGE);
  const { login, server, place } = await prepare(values);
  const user = createLineUser(place.root);
  const stop = new AbortController();
  const { signal } = stop;
  onInterrupt(() => stop.abort());
  try {
    const key = positionals[0] ?? (await pickSession(server, user, signal));
    const workspace = await openWorkspace(login, key, { ...place, frontend: user });
    // The session goes on elsewhere, so leaving is no reason to commit.
    workspace.services.autoCommit.turn(false);
    const drive = () => {
      user.notify({ severity: "info", title: "Waiting for calls. Ctrl-C detaches." });
      return new Promise<never>(() => {});
    };
    await runInLines({ server, key, workspace, user, signal, drive });
  } catch (error) {
    if (!signal.aborted) throw error;
  }
  // Ctrl-C is how it is meant to end.
  user.notify({ severity: "info", title: "Detached." });
  return 0;
}
