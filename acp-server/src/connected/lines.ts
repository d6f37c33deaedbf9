// A server session in plain lines, with this machine as its executor: `attach`, and `agent` without a terminal.
import { untilAborted } from "@stemcode/core/base/abort";
import { EXECUTOR_EVENTS, type ServerEvent } from "@stemcode/core/protocol/server/events";
import { textOf } from "@stemcode/core/protocol/transcript-items";
import { followSession } from "@stemcode/core/remote/event-stream";
import { ServerError } from "@stemcode/core/remote/failures";
import type { ServerClient } from "@stemcode/core/remote/server-client";
import { checkUpdate, showAll } from "@stemcode/core/remote/server-text";
import { paint } from "../one-shot/paint.ts";
import type { Progress } from "../one-shot/progress.ts";
import { attach, WHAT_IS_SHARED } from "./executor/attachment.ts";
import type { Workspace } from "./executor/workspace.ts";
import type { LineUser } from "./line-user.ts";

export interface LinesOptions {
  server: ServerClient;
  key: string;
  workspace: Workspace;
  user: LineUser;
  signal: AbortSignal;
  /** Called once the session runs here. Its end is that of the run. */
  drive(): Promise<void>;
  onEvent?(event: ServerEvent): void;
}

function show(progress: Progress, { type, data }: ServerEvent): void {
  switch (type) {
    case "turn_started":
      return progress.say(
        `\n${paint("cyan", `${data.user}: ${data.prompt.map(textOf).join(" ")}`.replaceAll("\n", "\n  "))}`,
      );
    case "assistant_delta": {
      const content = { type: "text" as const, text: data.text };
      return progress.show({ sessionUpdate: "agent_message_chunk", messageId: data.messageId, content });
    }
    case "session_update": {
      const update = checkUpdate(data.update);
      return update && progress.show(update);
    }
    case "turn_complete": {
      // A command has already said how it failed.
      const failure =
        data.meta?.type === "turn" && typeof data.meta.failure === "string" && data.meta.failure;
      const news = data.stopReason === "cancelled" ? "Interrupted." : failure;
      return progress.say(news ? paint("yellow", news) : "");
    }
    case "turn_error":
      return progress.say(paint("red", data.message));
    default:
  }
}

/** Runs until `signal`, `drive` or another executor ends it, and closes the workspace. */
export async function runInLines(options: LinesOptions): Promise<void> {
  const { server, key, workspace, user } = options;
  const { root } = workspace.services.paths;
  const ended = new AbortController();
  const signal = AbortSignal.any([options.signal, ended.signal]);
  const attachment = await workspace.body
    .describe({}, signal)
    .then((description) => attach(server, key, workspace, { description, signal }))
    .catch((error: unknown) => workspace.body.close().then(() => Promise.reject(error)));
  void attachment.replaced.then(() => ended.abort());

  let state: "new" | "open" | "lost" = "new";
  let failure: { error: unknown } | undefined;
  async function begin(): Promise<void> {
    await attachment.pull();
    user.notify({
      severity: "info",
      title: `Attached ${root} to the session ${key}.`,
      description: WHAT_IS_SHARED,
    });
    await options.drive();
    ended.abort();
  }
  function onConnection(lost?: Error): void {
    if (lost) user.notify({ severity: "warning", title: `${lost.message} Trying again…` });
    else if (state === "lost") user.notify({ severity: "info", title: "Connected again." });
    if (state !== "new") state = lost ? "lost" : "open";
    else if (!lost) {
      state = "open";
      begin().catch((error: unknown) => {
        if (!signal.aborted) failure = { error };
        ended.abort();
      });
    }
  }

  try {
    for await (const event of followSession(server, {
      key,
      signal,
      executor: attachment.executorId,
      onConnection,
    })) {
      if (!Object.hasOwn(EXECUTOR_EVENTS, event.type))
        user.print((progress) => show(progress, showAll(event)));
      attachment.handle(event);
      options.onEvent?.(event);
      if (event.type === "executor_replaced") await untilAborted(attachment.replaced, signal).catch(() => {});
    }
    if (failure) throw failure.error;
  } catch (error) {
    if (!(error instanceof ServerError && error.status === 409)) throw error;
    attachment.handle({ type: "executor_replaced", data: { wantsHandover: false } });
  } finally {
    ended.abort();
    await attachment.close().finally(() => workspace.body.close());
    user.print((progress) => progress.endLine());
  }
}
