import { parseCommand } from "@stemcode/core/protocol/parse-command";
import { StemError } from "@stemcode/core/base/errors";
import type { ServerEvent } from "@stemcode/core/protocol/server/events";
import { textOf } from "@stemcode/core/protocol/transcript-items";
import { onInterrupt } from "../exit.ts";
import { Progress } from "../one-shot/progress.ts";
import type { AgentArguments } from "./agent.ts";
import { openWorkspace } from "./executor/workspace.ts";
import { createLineUser } from "./line-user.ts";
import { runInLines } from "./lines.ts";
import { resumeCommand } from "./options.ts";
import { prepare } from "./prepare.ts";

const CANCEL_MS = 2000;

type Ending = Extract<ServerEvent, { type: "turn_complete" | "turn_error" }>;

const succeeded = ({ type, data }: Ending): boolean =>
  type === "turn_complete" && data.stopReason !== "cancelled" && !data.meta?.failure && !data.meta?.rejected;

/** `stemcode agent "text"` without a terminal: the answer on stdout, and everything else on stderr. */
export async function runOneTurn(args: AgentArguments, text: string): Promise<number> {
  const { login, server, place } = await prepare(args);
  const key = args.session ?? (await server.call("createSession", { body: { execution: "local" } })).key;
  const progress = new Progress(process.stdout.isTTY);
  const user = createLineUser(place.root, progress);
  const workspace = await openWorkspace(login, key, { ...place, frontend: user });
  const turnId = crypto.randomUUID();
  const stop = new AbortController();
  const { signal } = stop;
  let ending: Ending | undefined;
  let onEnded!: (event: Ending) => void;
  const ended = new Promise<Ending>((resolve) => (onEnded = resolve));
  onInterrupt((code) => {
    const cancel = { key, body: { turnId }, signal: AbortSignal.timeout(CANCEL_MS) };
    void server
      .call("cancel", cancel)
      .catch(() => {})
      .then(() => stop.abort(code));
  });

  await runInLines({
    server,
    key,
    workspace,
    user,
    signal,
    onEvent(event) {
      if ((event.type === "turn_complete" || event.type === "turn_error") && event.data.turnId === turnId)
        onEnded(event);
    },
    async drive() {
      const sent = await workspace.notePrompt(turnId, [{ type: "text", text }]);
      await server.call("sendMessage", { key, body: { text: sent.map(textOf).join(""), turnId }, signal });
      ending = await ended;
      user.print((shown) => shown.printAnswer());
      if (succeeded(ending) && !parseCommand(text))
        await workspace.commitThrough(() =>
          server.call("relay", { key, body: { method: "_stemcode/commit", params: {} }, signal }),
        );
    },
  }).catch((error: unknown) => signal.aborted || Promise.reject(error));

  user.notify({ severity: "info", title: `To go on: ${resumeCommand(key)}` });
  if (signal.aborted) return Number(signal.reason);
  if (!ending)
    throw new StemError("interrupted", "The turn goes on elsewhere, so its answer is not shown here.");
  return succeeded(ending) ? 0 : 1;
}
