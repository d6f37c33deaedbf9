// The one adapter from a server's API to ACP: for the web page, `stemcode agent` and `stemcode --acp --connected`.
import {
  agent,
  type AgentApp,
  type AgentContext,
  type AuthMethod,
  type ClientCapabilities,
  type LoadSessionResponse,
  PROTOCOL_VERSION,
  type PromptRequest,
  type PromptResponse,
} from "@agentclientprotocol/sdk";
import { type Channel, sendUpdate } from "../protocol/client/channel.ts";
import { createChildSessions } from "../protocol/client/child-sessions.ts";
import { reporting } from "../protocol/client/request-error.ts";
import { StemError } from "../base/errors.ts";
import { extensionParams } from "../protocol/extensions.ts";
import { metaOf, type PromptMeta, type PromptRequestMeta, withMeta } from "../protocol/meta.ts";
import type { RouteBody } from "../protocol/server/routes.ts";
import { makeVisible } from "../base/visible-text.ts";
import type { OpenParams } from "./local-side.ts";
import { RemoteSession, type SessionOptions } from "./remote-session.ts";
import { type Relayed, showAll } from "./server-text.ts";
import { chooseSession, parseSwitch } from "./switch-commands.ts";

const PAGE_SIZE = 100;

export interface AdapterOptions extends SessionOptions {
  version: string;
  /** Whoever gives these also handles `authenticate`. */
  authMethods?: AuthMethod[];
  /** What `session/new` and `/new` create. */
  newSession(params: OpenParams): RouteBody<"createSession"> | Promise<RouteBody<"createSession">>;
}

export interface Adapter {
  app: AgentApp;
  /** Closes every session here. Their turns go on at the server. */
  close(): Promise<void>;
}

/** An ACP agent, for one connection, whose sessions are a server's. A session's id is its key. */
export function createAdapter(options: AdapterOptions): Adapter {
  const { server, onUsersMachine } = options;
  const sessions = new Set<RemoteSession>();
  /** Newest first. A server's record of what was typed could hold anything, such as a `!command`. */
  let typed: string[] = [];
  let capabilities: ClientCapabilities = {};
  let connection: AbortSignal | undefined;

  const find = (sessionId: string) => [...sessions].find(({ channel }) => channel.sessionId === sessionId);

  function get(sessionId: string): RemoteSession {
    const session = find(sessionId);
    if (session) return session;
    throw new StemError("session_not_found", `Session ${sessionId} is not open. Load or resume it first.`);
  }

  async function close(session: RemoteSession | undefined): Promise<void> {
    if (session && sessions.delete(session)) await session.close();
  }

  /** Without a key it creates a session. `as` is the id that the client keeps using for it. */
  async function open(
    client: AgentContext,
    params: OpenParams,
    { key, as, replay = false }: { key?: string; as?: string; replay?: boolean },
  ): Promise<LoadSessionResponse & { session: RemoteSession }> {
    const created = key === undefined;
    key ??= (await server.call("createSession", { body: await options.newSession(params) })).key;
    const children = capabilities.subagents ? createChildSessions() : undefined;
    const channel: Channel = { client, capabilities, sessionId: as ?? key, children };
    const session = new RemoteSession(options, channel, key, params);
    try {
      await session.attach(created);
      const shown = await session.show(replay);
      connection?.throwIfAborted();
      sessions.add(session);
      return { ...shown, session };
    } catch (error) {
      await session.close();
      if (created) await server.call("deleteSession", { key, patienceMs: 0 }).catch(() => {});
      throw error;
    }
  }

  async function load(
    client: AgentContext,
    params: OpenParams & { sessionId: string },
    replay: boolean,
  ): Promise<LoadSessionResponse> {
    const { sessionId } = params;
    // After `/new` or `/resume`, the session is already open under the client's old id.
    const known = [...sessions].find(({ key }) => key === sessionId);
    if (find(sessionId) !== known) await close(find(sessionId));
    if (known) {
      known.channel.sessionId = sessionId;
      return known.show(replay);
    }
    const { session: _, ...shown } = await open(client, params, { key: sessionId, replay });
    return shown;
  }

  async function switchSession(
    from: RemoteSession,
    { name, argument }: { name: string; argument: string },
    turnId: string,
    signal: AbortSignal,
  ): Promise<PromptResponse> {
    const { channel, params } = from;
    const answer = async (text: string, meta: Partial<PromptMeta>): Promise<PromptResponse> => {
      const content = { type: "text" as const, text };
      await sendUpdate(channel, {
        sessionUpdate: "agent_message_chunk",
        messageId: crypto.randomUUID(),
        content,
      });
      return { stopReason: "end_turn", ...withMeta<PromptMeta>({ type: "command", turnId, ...meta }) };
    };
    try {
      const key = name === "resume" ? await chooseSession(server, from, argument, signal) : undefined;
      if (name === "resume" && (!key || key === from.key))
        return await answer("Staying in this session.", {});
      await close([...sessions].find((other) => other.key === key));
      await from.finish(signal);
      const { session, configOptions } = await open(channel.client, params, { key, as: channel.sessionId });
      await close(from);
      if (configOptions) await sendUpdate(channel, { sessionUpdate: "config_option_update", configOptions });
      return await answer(`${key ? "Resumed" : "Started"} session ${session.key}.`, { load: session.key });
    } catch (error) {
      // A mistyped command is part of the conversation, not a fault of the connection.
      if (!(error instanceof StemError && (error.code === "usage" || error.code === "session_not_found")))
        throw error;
      return answer(makeVisible(error.message), { failure: makeVisible(error.message) });
    }
  }

  async function prompt(request: PromptRequest, signal: AbortSignal): Promise<PromptResponse> {
    const session = get(request.sessionId);
    const [first] = request.prompt;
    if (request.prompt.every((block) => block.type === "text" && !block.text.trim()))
      throw new StemError("usage", "The prompt is empty. Say what you want done.");
    if (first?.type === "text") typed = [...new Set([first.text, ...typed])].slice(0, 200);
    const wantedId = metaOf<PromptRequestMeta>(request)?.turnId;
    const command = parseSwitch(request.prompt);
    if (command) return switchSession(session, command, session.turns.chooseId(wantedId), signal);
    // A client that withdraws its request wants a stop. One that goes away leaves the turn running.
    const withdraw = () =>
      setTimeout(() => {
        if (!connection?.aborted && session.turns.isPrompting) void session.cancel();
      });
    signal.addEventListener("abort", withdraw);
    return session
      .prompt(wantedId, request.prompt)
      .finally(() => signal.removeEventListener("abort", withdraw));
  }

  const relayed = <Method extends Relayed>(method: Method) =>
    reporting(
      async ({ params, signal }: { params: { sessionId: string; _meta?: unknown }; signal: AbortSignal }) => {
        const { sessionId, _meta, ...rest } = params;
        return get(sessionId).request(method, rest, signal);
      },
    );

  async function closeAll(): Promise<void> {
    await Promise.allSettled([...sessions].map(close));
  }

  const app = agent({ name: "stemcode" })
    .onConnect(({ signal }) => void (connection = signal))
    .onRequest("initialize", ({ params }) => {
      capabilities = params.clientCapabilities ?? {};
      const local = onUsersMachine ? { additionalDirectories: {} } : {};
      return {
        protocolVersion: PROTOCOL_VERSION,
        agentInfo: { name: "stemcode", title: "StemCode", version: options.version },
        authMethods: options.authMethods ?? [],
        agentCapabilities: {
          loadSession: true,
          mcpCapabilities: { http: onUsersMachine },
          promptCapabilities: { image: true, embeddedContext: true },
          sessionCapabilities: { list: {}, resume: {}, close: {}, delete: {}, ...local },
        },
      };
    })
    .onRequest(
      "session/new",
      reporting(async ({ client, params }) => {
        const { session, ...shown } = await open(client, params, {});
        return { sessionId: session.key, ...shown };
      }),
    )
    .onRequest(
      "session/load",
      reporting(({ client, params }) => load(client, params, true)),
    )
    .onRequest(
      "session/resume",
      reporting(({ client, params }) => load(client, params, false)),
    )
    .onRequest(
      "session/list",
      reporting(async ({ params, signal }) => {
        const offset = Number(params.cursor ?? 0);
        if (!Number.isSafeInteger(offset) || offset < 0)
          throw new StemError("usage", "The cursor is not one that session/list gave.");
        const query = { offset, limit: PAGE_SIZE + 1 };
        const found = showAll(await server.call("listSessions", { query, signal })).sessions;
        return {
          // A server's session belongs to no folder, and can be continued in any.
          sessions: found.slice(0, PAGE_SIZE).map(({ key, title, updatedAt }) => ({
            sessionId: key,
            cwd: params.cwd ?? "/",
            title,
            updatedAt,
          })),
          nextCursor: found.length > PAGE_SIZE ? String(offset + PAGE_SIZE) : undefined,
        };
      }),
    )
    .onRequest(
      "session/close",
      reporting(async ({ params, signal }) => {
        const session = get(params.sessionId);
        await session.finish(signal).finally(() => close(session));
      }),
    )
    .onRequest(
      "session/delete",
      reporting(async ({ params }) => {
        const session = find(params.sessionId);
        if (session?.turns.isPrompting) await session.cancel();
        await close(session);
        await server
          .call("deleteSession", { key: session?.key ?? params.sessionId })
          .catch((error: unknown) => {
            if (!(error instanceof StemError && error.code === "session_not_found")) throw error;
          });
      }),
    )
    .onRequest("session/set_mode", relayed("session/set_mode"))
    .onRequest("session/set_config_option", relayed("session/set_config_option"))
    .onRequest(
      "session/prompt",
      reporting(({ params, signal }) => prompt(params, signal)),
    )
    .onNotification("session/cancel", ({ params }) => void find(params.sessionId)?.cancel())
    .onRequest("_stemcode/history", extensionParams["_stemcode/history"], () => ({ prompts: typed }));

  for (const method of [
    "_stemcode/changes/list",
    "_stemcode/changes/read",
    "_stemcode/changes/decide",
    "_stemcode/mentions",
    "_stemcode/model",
  ] as const)
    app.onRequest<{ sessionId: string }, unknown>(method, extensionParams[method], relayed(method));

  return { app, close: closeAll };
}
