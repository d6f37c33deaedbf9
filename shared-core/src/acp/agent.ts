import {
  agent,
  type AgentApp,
  type AgentContext,
  type ClientCapabilities,
  PROTOCOL_VERSION,
  RequestError,
} from "@agentclientprotocol/sdk";
import { existsSync } from "node:fs";
import { suggestSubagents } from "../agent/subagents/team.ts";
import { loadConfiguration } from "../config/load-settings.ts";
import { VERSION } from "../base/version.ts";
import { reporting } from "../protocol/client/request-error.ts";
import { StemError } from "../base/errors.ts";
import { extensionParams } from "../protocol/extensions.ts";
import { type ClientMeta, type ErrorData, metaOf, type SessionMeta, withMeta } from "../protocol/meta.ts";
import { type Auth, authenticateParams, createAuth } from "./auth.ts";
import type { LiveSession } from "./live-session.ts";
import { toChoices } from "./options.ts";
import { answerPrompt } from "./prompt.ts";
import { OpenSessions, replay, resolveFolder } from "./sessions.ts";
import type { AgentOptions } from "./wiring.ts";

const PAGE_SIZE = 100;

async function commit(live: LiveSession, signal: AbortSignal): Promise<void> {
  const { commitChanges } = await import("../agent/commit.ts");
  await live.work((stop) => commitChanges(live.session, stop), signal);
}

export interface StemCodeAgent {
  app: AgentApp;
  /** Stops every session's work and ends its processes. It commits nothing. */
  close(): Promise<void>;
}

/** The ACP agent, for one connection. `inProcess` is for our own frontends, which need no token. */
export function createAgent(options: AgentOptions & { inProcess?: boolean }): StemCodeAgent {
  const { store, home, env, flags } = options;
  const sessions = new OpenSessions(options);
  let capabilities: ClientCapabilities = {};
  let auth: Promise<Auth> | undefined;

  async function loadAuth(): Promise<Auth> {
    if (options.inProcess) return createAuth({ hasProvider: true, capabilities });
    const { Acp, Provider } = (await loadConfiguration({ home, env, flags })).settings.Application;
    return createAuth({
      token: Acp.authenticationToken,
      hasProvider: Provider.id !== undefined,
      capabilities,
    });
  }

  const guarded = <Context, Result>(handle: (context: Context) => Promise<Result>) =>
    reporting(async (context: Context) => {
      (await (auth ??= loadAuth())).check();
      return handle(context);
    });

  function present(live: LiveSession) {
    // After the reply: a client drops updates for a session that it does not know yet.
    // A server's watchers get all this when they load the session.
    if (!live.hosted) setImmediate(() => void announce(live).catch(() => {}));
    const meta: SessionMeta = { sessionId: live.channel.sessionId, provider: live.provider().id };
    return { ...live.describe(), ...withMeta(meta) };
  }

  async function announce(live: LiveSession): Promise<void> {
    if (metaOf<ClientMeta>(capabilities)?.oneShot) return live.announceDisplay();
    await live.announceCommands();
    live.announceDisplay();
    if (live.session.conversation.last("user")) await live.announceChanges();
    await live.announceModels();
  }

  async function startSession(
    client: AgentContext,
    params: Parameters<OpenSessions["create"]>[1],
  ): Promise<LiveSession> {
    const live = await sessions.create({ client, capabilities }, params);
    // Editors show their sign-in buttons only on this error. Our own views run onboarding inside the session.
    if (live.provider().id || !capabilities.auth?.terminal || metaOf(capabilities)) return live;
    await sessions.close(live);
    await store.delete(live.channel.sessionId);
    throw RequestError.authRequired(
      { code: "no_provider" } satisfies ErrorData,
      "choose a model provider first",
    );
  }

  async function setOption(sessionId: string, id: string, value: string | boolean) {
    const live = sessions.get(sessionId);
    await live.choose(toChoices(id, value, live.profiles(), live.provider()));
    return { configOptions: live.describe().configOptions };
  }

  const app = agent({ name: "stemcode" })
    .onRequest(
      "initialize",
      reporting(async ({ params }) => {
        capabilities = params.clientCapabilities ?? {};
        return {
          protocolVersion: PROTOCOL_VERSION,
          agentInfo: { name: "stemcode", title: "StemCode", version: VERSION },
          authMethods: (await (auth = loadAuth())).methods,
          agentCapabilities: {
            loadSession: true,
            mcpCapabilities: { http: true },
            promptCapabilities: { image: true, embeddedContext: true },
            sessionCapabilities: { list: {}, resume: {}, close: {}, delete: {}, additionalDirectories: {} },
          },
        };
      }),
    )
    .onRequest(
      "authenticate",
      authenticateParams,
      reporting(async ({ params }) => {
        (await (auth ??= loadAuth())).authenticate(params);
        return {};
      }),
    )
    .onRequest(
      "session/new",
      guarded(async ({ client, params }) => {
        const live = await startSession(client, params);
        return { sessionId: live.channel.sessionId, ...present(live) };
      }),
    )
    .onRequest(
      "session/load",
      guarded(async ({ client, params }) => {
        const live = await sessions.resume({ client, capabilities }, params);
        await replay(live);
        return present(live);
      }),
    )
    .onRequest(
      "session/resume",
      guarded(async ({ client, params }) => present(await sessions.resume({ client, capabilities }, params))),
    )
    .onRequest(
      "session/list",
      guarded(async ({ params }) => {
        const offset = Number(params.cursor ?? 0);
        if (!Number.isSafeInteger(offset) || offset < 0)
          throw new StemError("usage", "The cursor is not one that session/list gave.");
        const cwd =
          params.cwd && existsSync(params.cwd) ? resolveFolder(params.cwd) : (params.cwd ?? undefined);
        const found = await store.list({ cwd, offset, limit: PAGE_SIZE + 1 });
        return {
          sessions: found.slice(0, PAGE_SIZE).map(({ id, ...summary }) => ({ sessionId: id, ...summary })),
          nextCursor: found.length > PAGE_SIZE ? String(offset + PAGE_SIZE) : undefined,
        };
      }),
    )
    .onRequest(
      "session/close",
      guarded(async ({ params, signal }) => {
        const live = sessions.get(params.sessionId);
        await live.cancel();
        await commit(live, signal).finally(() => sessions.close(live));
      }),
    )
    .onRequest(
      "_stemcode/commit",
      extensionParams["_stemcode/commit"],
      guarded(({ params, signal }) => commit(sessions.get(params.sessionId), signal).then(() => ({}))),
    )
    .onRequest(
      "session/delete",
      guarded(async ({ params }) => {
        const live = sessions.find(params.sessionId);
        if (live) await sessions.close(live);
        try {
          await store.delete(params.sessionId);
        } catch (error) {
          if (error instanceof StemError && error.code === "session_not_found") return;
          throw error;
        }
        await (await import("../workspace/journal/journal.ts")).deleteJournal(home, params.sessionId);
      }),
    )
    .onRequest(
      "session/set_mode",
      guarded(({ params }) => setOption(params.sessionId, "mode", params.modeId).then(() => ({}))),
    )
    .onRequest(
      "session/set_config_option",
      guarded(({ params }) => setOption(params.sessionId, params.configId, params.value)),
    )
    .onRequest(
      "session/prompt",
      reporting(async ({ params, signal }) => {
        // An open session has passed the token check, and no wait may come between a prompt and its cancel.
        const live = sessions.find(params.sessionId);
        if (!live) (await (auth ??= loadAuth())).check();
        const target = live ?? sessions.get(params.sessionId);
        return target.work((stop) => answerPrompt(target, params, stop), signal);
      }),
    )
    .onNotification("session/cancel", ({ params }) => void sessions.find(params.sessionId)?.cancel())
    .onRequest(
      "_stemcode/changes/list",
      extensionParams["_stemcode/changes/list"],
      guarded(async ({ params }) => ({
        turns: await sessions.get(params.sessionId).session.executor.listChanges({}),
      })),
    )
    .onRequest(
      "_stemcode/changes/read",
      extensionParams["_stemcode/changes/read"],
      guarded(async ({ params }) => sessions.get(params.sessionId).session.executor.readChange(params)),
    )
    .onRequest(
      "_stemcode/changes/decide",
      extensionParams["_stemcode/changes/decide"],
      guarded(async ({ params: { sessionId, ...decision } }) => {
        const live = sessions.get(sessionId);
        const { modelNote, ...outcome } = await live.session.executor.decideChange(decision);
        if (modelNote) await live.session.conversation.append({ type: "note", text: modelNote });
        await live.announceChanges();
        return outcome;
      }),
    )
    .onRequest(
      "_stemcode/history",
      extensionParams["_stemcode/history"],
      guarded(async ({ params }) => ({
        prompts: await (await import("./history.ts")).readHistory(store, sessions.get(params.sessionId).root),
      })),
    )
    .onRequest(
      "_stemcode/model",
      extensionParams["_stemcode/model"],
      guarded(async ({ params }) => {
        const { id, contextWindow } = await sessions.get(params.sessionId).session.openModel();
        return { id, contextWindow };
      }),
    )
    .onRequest(
      "_stemcode/mentions",
      extensionParams["_stemcode/mentions"],
      guarded(async ({ params, signal }) => {
        const live = sessions.get(params.sessionId);
        const agents = suggestSubagents(live.additions().profiles, params.query);
        return {
          files: await live.session.executor.findFiles(params, signal),
          agents,
        };
      }),
    );

  return { app, close: () => sessions.closeAll() };
}
