// StemCode's one ACP agent. It knows connections and ACP; a `SessionBackend` knows where sessions run.
import {
  agent,
  type AgentApp,
  type AgentContext,
  type AuthMethod,
  type ClientCapabilities,
  PROTOCOL_VERSION,
  RequestError,
} from "@agentclientprotocol/sdk";
import * as z from "zod";
import { codeOf, type ErrorCode, messageOf, StemError } from "../../base/errors.ts";
import { makeVisible } from "../../base/visible-text.ts";
import {
  type CloseMeta,
  type ErrorData,
  type ListMeta,
  type LoadMeta,
  metaOf,
  type NewSessionMeta,
  SAVED_NOTIFICATION,
} from "../meta.ts";
import { type Channel, createSubscriber } from "./acp-subscriber.ts";
import type { OpenParams, SessionBackend } from "./backend.ts";
import { OpenSessions } from "./open-sessions.ts";
import { Subscription } from "./subscription.ts";

const PAGE_SIZE = 100;
const RPC_CODES: Partial<Record<ErrorCode, number>> = { usage: -32602, session_not_found: -32002 };

/** The SDK's own parser drops a top-level `token`. */
const authenticateParams = z.object({
  methodId: z.string().optional(),
  token: z.string().optional(),
  _meta: z.object({ token: z.string().optional() }).nullish(),
});

/** One connection's authentication. */
export interface Auth {
  methods: AuthMethod[];
  authenticate(params: z.infer<typeof authenticateParams>): void;
  /** Throws `auth_required` until the token, if one is set, has been given. */
  check(): void;
}

export interface HandlerOptions {
  version: string;
  /** Without it, every client is let in. */
  loadAuth?(capabilities: ClientCapabilities): Promise<Auth>;
}

export interface StemCodeAgent {
  /** For one connection. When that closes, its sessions go on. */
  app: AgentApp;
  /** The same for one more connection, which can subscribe to the same sessions. */
  createApp(): AgentApp;
  /** Ends every session's processes on this machine. It commits nothing. */
  close(): Promise<void>;
}

interface Request<Params> {
  method: string;
  client: AgentContext;
  params: Params;
  signal: AbortSignal;
}

/** A handler whose failures reach the client with their message and code. */
function reporting<Params, Result>(handle: (request: Request<Params>) => Promise<Result>) {
  return (request: Request<Params>): Promise<Result> =>
    handle(request).catch((error: unknown) => {
      if (error instanceof RequestError) throw error;
      const code = error instanceof StemError ? error.code : "failed";
      const { sessionId } = Object(request.params);
      const data: ErrorData = code === "session_not_found" && sessionId ? { code, sessionId } : { code };
      throw new RequestError(RPC_CODES[code] ?? -32603, makeVisible(messageOf(error)), data);
    });
}

function createApp(sessions: OpenSessions, options: HandlerOptions): AgentApp {
  const { backend } = sessions;
  const subscriptions = new Set<Subscription>();
  let capabilities: ClientCapabilities = {};
  let auth: Promise<Auth> | undefined;
  let connection: AbortSignal | undefined;

  const loadAuth = () => (auth ??= options.loadAuth?.(capabilities));
  const listOpen = () => [...subscriptions].filter(({ session }) => sessions.isOpen(session));
  const find = (id: string) => listOpen().find(({ channel }) => channel.sessionId === id);
  const findFollowing = (id: string) => listOpen().find(({ session }) => session.id === id);

  const authenticated = <Params, Result>(handle: (request: Request<Params>) => Promise<Result>) =>
    reporting(async (request: Request<Params>) => {
      (await loadAuth())?.check();
      return handle(request);
    });

  const inSession = <Params extends { sessionId: string }, Result>(
    handle: (own: Subscription, request: Request<Params>) => Promise<Result>,
  ) =>
    reporting(async (request: Request<Params>) => {
      const { sessionId } = request.params;
      // An open session has passed the token check, and no wait may come between a prompt and its cancel.
      const own = find(sessionId);
      if (own) return handle(own, request);
      (await loadAuth())?.check();
      throw new StemError("session_not_found", `Session ${sessionId} is not open. Load or resume it first.`);
    });

  async function unsubscribe(own: Subscription): Promise<void> {
    subscriptions.delete(own);
    own.session.subscribers.remove(own.subscriber);
    await sessions.closeIfUnused(own.session);
  }

  async function open(
    { client, params }: Request<OpenParams & { sessionId?: string; _meta?: Record<string, unknown> | null }>,
    replay: boolean,
  ) {
    const { sessionId: id } = params;
    const children = capabilities.subagents && (await import("./child-sessions.ts")).createChildSessions();
    const channel: Channel = { client, capabilities, sessionId: id ?? "", children: children || undefined };
    const opener = createSubscriber(channel);
    const { fork, worktree } = metaOf<LoadMeta & NewSessionMeta>(params) ?? {};
    if (worktree && !backend.onUsersMachine)
      throw new StemError("refused", "A server's session cannot work in a worktree. Start a local one.");
    const session = await sessions.open({ id, params, opener, fork, worktree });
    // After `/new` or `/resume` the session is followed under the client's old id, and its own id may lead elsewhere.
    const own = findFollowing(session.id) ?? new Subscription(sessions, session, channel, opener);
    const displaced = find(session.id);
    if (displaced && displaced !== own) await unsubscribe(displaced);
    own.channel.sessionId = session.id;
    const response = await own.subscribe(session, replay);
    subscriptions.add(own);
    if (connection?.aborted) await unsubscribe(own);
    return { sessionId: session.id, response };
  }

  return (
    agent({ name: "stemcode" })
      .onConnect(({ signal }) => {
        connection = signal;
        signal.addEventListener("abort", () => {
          for (const own of subscriptions) unsubscribe(own).catch(() => {});
        });
      })
      .onRequest(
        "initialize",
        reporting(async ({ params }) => {
          capabilities = params.clientCapabilities ?? {};
          auth = undefined;
          const folders = backend.onUsersMachine ? { additionalDirectories: {} } : {};
          return {
            protocolVersion: PROTOCOL_VERSION,
            agentInfo: { name: "stemcode", title: "StemCode", version: options.version },
            authMethods: (await loadAuth())?.methods ?? [],
            agentCapabilities: {
              loadSession: true,
              mcpCapabilities: { http: backend.onUsersMachine },
              promptCapabilities: { image: true, embeddedContext: true },
              sessionCapabilities: { list: {}, resume: {}, close: {}, delete: {}, ...folders },
            },
          };
        }),
      )
      .onRequest(
        "authenticate",
        authenticateParams,
        reporting(async ({ params }) => {
          (await loadAuth())?.authenticate(params);
          return {};
        }),
      )
      .onRequest(
        "session/new",
        authenticated((request) =>
          open(request, false).then(({ sessionId, response }) => ({ sessionId, ...response })),
        ),
      )
      .onRequest(
        "session/load",
        authenticated(async (request) => (await open(request, true)).response),
      )
      .onRequest(
        "session/resume",
        authenticated(async (request) => (await open(request, false)).response),
      )
      .onRequest(
        "session/list",
        authenticated(async ({ params, signal }) => {
          const offset = Number(params.cursor ?? 0);
          if (!Number.isSafeInteger(offset) || offset < 0)
            throw new StemError("usage", "The cursor is not one that session/list gave.");
          const search: unknown = metaOf<ListMeta>(params)?.search;
          const found = await backend.list(
            {
              cwd: params.cwd ?? undefined,
              offset,
              limit: PAGE_SIZE + 1,
              search: typeof search === "string" ? search.trim() : undefined,
            },
            signal,
          );
          return {
            sessions: found.slice(0, PAGE_SIZE).map(({ detail: _detail, ...session }) => session),
            nextCursor: found.length > PAGE_SIZE ? String(offset + PAGE_SIZE) : undefined,
          };
        }),
      )
      .onRequest(
        "session/close",
        inSession((own, { params, signal }) =>
          own.end(signal, metaOf<CloseMeta>(params) ?? {}).finally(() => subscriptions.delete(own)),
        ),
      )
      .onRequest(
        "session/delete",
        authenticated(async ({ params }) => {
          const own = findFollowing(params.sessionId);
          await own?.stopPrompts();
          if (own) subscriptions.delete(own);
          await sessions.delete(params.sessionId).catch((error: unknown) => {
            if (codeOf(error) !== "session_not_found") throw error;
          });
        }),
      )
      .onRequest(
        "session/set_mode",
        inSession(({ session }, { params, signal }) =>
          session.request("session/set_mode", { modeId: params.modeId }, signal),
        ),
      )
      .onRequest(
        "session/set_config_option",
        inSession(({ session }, { params: { configId, value, _meta }, signal }) =>
          session.request("session/set_config_option", { configId, value, _meta }, signal),
        ),
      )
      .onRequest(
        "session/prompt",
        inSession((own, { params, signal }) => {
          const stop = new AbortController();
          // A client that withdraws its request wants a stop. One that goes away leaves the turn running.
          signal.addEventListener("abort", () => connection?.aborted || stop.abort());
          const isShown = (id: string) => findFollowing(id) !== undefined;
          return own.prompt(params, stop, async (command) =>
            (await import("./switch-session.ts")).switchSession(own, { ...command, isShown }, stop.signal),
          );
        }),
      )
      .onNotification(SAVED_NOTIFICATION, z.object({ path: z.string() }), ({ params }) => {
        // An open session shows that the client has passed the token check.
        if (listOpen().length > 0) backend.noteSaved?.(params.path);
      })
      .onNotification("session/cancel", ({ params }) => find(params.sessionId)?.cancel())
      // StemCode's own requests, whose schemas are loaded by the first of them.
      .onRequest("*", async (request) => {
        const { checkParams, isSessionMethod } = await import("../extensions.ts");
        const { method } = request;
        if (!isSessionMethod(method)) throw RequestError.methodNotFound(method);
        const answer = inSession(({ session }, { params, signal }) =>
          session.request(method, checkParams(method, params), signal),
        );
        return answer({ ...request, params: Object(request.params) });
      })
  );
}

export function serveSessions(backend: SessionBackend, options: HandlerOptions): StemCodeAgent {
  const sessions = new OpenSessions(backend);
  return {
    app: createApp(sessions, options),
    createApp: () => createApp(sessions, options),
    close: () => sessions.closeAll(),
  };
}
