import { client, PROTOCOL_VERSION, type SessionConfigOption } from "@agentclientprotocol/sdk";
import { relative, sep } from "node:path";
import type { TurnChanges } from "@stemcode/core/protocol/changes";
import { StemError } from "@stemcode/core/base/errors";
import {
  CHANGES_NOTIFICATION,
  type ChangesNotification,
  type ClientMeta,
  type FailedTurnMeta,
  metaOf,
  type PromptMeta,
  type SessionMeta,
  type TurnMetrics,
  withMeta,
} from "@stemcode/core/protocol/meta";
import { makeVisible } from "@stemcode/core/base/visible-text";
import type { Arguments } from "../arguments.ts";
import { onInterrupt, reportFailure } from "../exit.ts";
import { openSession, resumeCommand } from "../open-session.ts";
import { startAgent } from "../start-agent.ts";
import { openKeyboard } from "./keyboard.ts";
import { paint } from "./paint.ts";
import { Progress } from "./progress.ts";
import { askApproval, askForm } from "./questions.ts";
import { readPrompt } from "./read-prompt.ts";

const NOTHING_USED: TurnMetrics = {
  inputTokens: 0,
  cachedInputTokens: 0,
  outputTokens: 0,
  toolRoundCount: 0,
  providerRetryCount: 0,
};

/** Runs one prompt as an in-process ACP client, and returns the exit code. */
export async function runOneShot(args: Arguments): Promise<number> {
  const prompt = await readPrompt(args);
  const keyboard = openKeyboard();
  const progress = new Progress(process.stdout.isTTY && !args.json);
  const core = startAgent(args, { inProcess: true });
  const interrupt = new AbortController();
  const state = {
    root: "",
    id: "",
    provider: undefined as string | undefined,
    options: [] as SessionConfigOption[],
    turns: [] as TurnChanges[],
    metrics: NOTHING_USED,
  };

  const app = client({ name: "stemcode" })
    .onNotification("session/update", ({ params: { update } }) => {
      if (update.sessionUpdate === "config_option_update") state.options = update.configOptions;
      if (update.sessionUpdate === "session_info_update")
        state.metrics = metaOf<FailedTurnMeta>(update)?.metrics ?? state.metrics;
      progress.show(update);
    })
    .onNotification(
      CHANGES_NOTIFICATION,
      (params) => params as ChangesNotification,
      ({ params }) => void (state.turns = params.turns),
    );
  if (keyboard) {
    app.onRequest("session/request_permission", ({ params, signal }) => {
      progress.endLine();
      return askApproval(keyboard, params, state.root, signal);
    });
    app.onRequest("elicitation/create", ({ params, signal }) => {
      progress.endLine();
      return askForm(keyboard, params, signal);
    });
  }
  const { agent } = app.connect(core.app);
  onInterrupt((code) => interrupt.abort(code));

  const option = (id: string) => state.options.find((candidate) => candidate.id === id)?.currentValue ?? null;
  const describeSession = () =>
    state.id
      ? {
          id: state.id,
          resumeCommand: resumeCommand(state.id),
          provider: state.provider ?? null,
          model: option("model"),
          profile: option("mode"),
        }
      : undefined;
  const listChanged = (turn: TurnChanges | undefined) =>
    (turn?.files ?? []).map(({ path }) => relative(state.root, path).replaceAll(sep, "/"));
  const turnId = crypto.randomUUID();
  const describeWork = () => ({
    changedFiles: listChanged(state.turns.find((turn) => turn.turnId === turnId)),
    denied: progress.denied,
    metrics: { elapsedMilliseconds: Math.round(process.uptime() * 1000), ...state.metrics },
  });
  const tellChanges = () => {
    const names = describeWork().changedFiles.join(", ");
    if (names) progress.say(paint("dim", `Changed ${makeVisible(names)}. To take it back: stemcode /undo`));
  };

  try {
    const clientCapabilities = {
      session: { notices: {} },
      elicitation: { form: {} },
      ...withMeta<ClientMeta>({ attended: keyboard !== undefined, oneShot: true }),
    };
    await agent.request("initialize", { protocolVersion: PROTOCOL_VERSION, clientCapabilities });
    const offerFork = async (reason: string) =>
      /^y/i.test((await keyboard?.ask(`${reason}\nFork it? [y]es / [n]o `)) ?? "");
    const opened = await openSession(agent, core.store, args, { replay: false, offerFork });
    const { sessionId } = opened;
    Object.assign(state, {
      root: opened.root,
      id: sessionId,
      provider: metaOf<SessionMeta>(opened)?.provider,
      options: opened.configOptions,
    });

    const cancellationSignal = interrupt.signal;
    const response = await agent.request(
      "session/prompt",
      { sessionId, prompt, ...withMeta({ turnId }) },
      { cancellationSignal },
    );
    const meta = metaOf<PromptMeta>(response);
    state.metrics = meta?.metrics ?? state.metrics;
    state.id = meta?.load ?? state.id;
    state.provider = meta?.provider ?? state.provider;
    if (!args.json && !(meta?.type === "command" && meta.failure)) progress.printAnswer();
    progress.endLine();
    if (response.stopReason === "cancelled") throw new StemError("interrupted", "Interrupted.");
    if (meta?.rejected) {
      const goOn = `To go on: ${resumeCommand(state.id)} "…"`;
      throw new StemError("refused", `Stopped, since you rejected a call. ${goOn}`);
    }
    if (meta?.failure) {
      // In a terminal, a failed command's message has already streamed.
      if (meta.type === "command" && process.stdout.isTTY && !args.json) return 1;
      throw new StemError("failed", meta.failure);
    }

    const { answer } = progress;
    if (meta?.type === "turn") {
      tellChanges();
      // Closing commits, so only finished work gets here.
      await agent.request("session/close", { sessionId }, { cancellationSignal });
      if (!args.json) progress.say(paint("dim", `To go on: ${resumeCommand(state.id)} "…"`));
    }
    if (args.json) {
      const session = describeSession();
      const result =
        meta?.type === "command"
          ? { type: "command", message: answer, session }
          : { type: "turn", response: answer, session, ...describeWork() };
      process.stdout.write(`${JSON.stringify({ status: "ok", ...result })}\n`);
    }
    return 0;
  } catch (error) {
    progress.endLine();
    tellChanges();
    const failure = interrupt.signal.aborted ? new StemError("interrupted", "Interrupted.") : error;
    const code = reportFailure(failure, {
      json: args.json,
      session: describeSession(),
      ...(state.id && describeWork()),
    });
    return interrupt.signal.aborted ? Number(interrupt.signal.reason) : code;
  } finally {
    await core.close();
  }
}
