// A real `stemcode serve` with a home of its own, and a client written from the protocol alone.
import assert from "node:assert/strict";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { createParser } from "eventsource-parser";
import { afterTest } from "./cleanup.ts";
import { gate } from "./wait.ts";
import type { World } from "./world.ts";

export interface ServerOptions {
  args?: string[];
  /** A PostgreSQL URL. Without it, files. */
  database?: string;
  port?: number;
  /** The folder of its home under `world.base`. Replicas on one database may share it. */
  home?: string;
  env?: Record<string, string | undefined>;
}

/** For a laptop in the same world, which must need no provider of its own. */
export const NO_PROVIDER = {
  STEMCODE_PROVIDER: undefined,
  STEMCODE_BASE_URL: undefined,
  STEMCODE_MODEL: undefined,
  STEMCODE_API_KEY: undefined,
};

export type Server = Awaited<ReturnType<typeof startServer>>;
export type Api = ReturnType<typeof createApi>;
export type Stream = Awaited<ReturnType<Api["stream"]>>;

/** Starts a replica whose model is `world.provider`. */
export async function startServer(world: World, options: ServerOptions = {}) {
  const home = join(world.base, options.home ?? "server-home");
  const env = { STEMCODE_HOME: home, STEMCODE_DATABASE_URL: options.database, ...options.env };
  const child = world.spawn(["serve", "--port", String(options.port ?? 0), ...(options.args ?? [])], { env });
  const exited = once(child, "close").then(([code]) => code as number | null);
  // Before the world's folder is removed under it.
  afterTest(() => (child.kill("SIGKILL"), exited));
  const logs: any[] = [];
  const logged = gate();
  createInterface(child.stderr).on("line", (line) => {
    if (process.env.STEMCODE_TEST_SERVER_LOG) console.error(line);
    logs.push(line.startsWith("{") ? JSON.parse(line) : { event: "text", line });
    logged.signal();
  });
  const [line] = await Promise.race([
    once(createInterface(child.stdout), "line"),
    exited.then(() => [`it exited: ${JSON.stringify(logs)}`]),
  ]);
  const url = /^listening on (\S+)$/.exec(line)?.[1] ?? assert.fail(line);

  const server = {
    url,
    port: Number(new URL(url).port),
    home,
    child,
    exited,
    /** Its structured log so far. */
    logs,
    untilLog: (event: string, check = (_entry: any) => true) =>
      logged.until(() => logs.find((entry) => entry.event === event && check(entry))),
    run: (args: string[]) => world.run(["serve", ...args], { env }),
    async token(user = "dev", ...workspaces: string[]) {
      const flags = (workspaces.length > 0 ? workspaces : ["team"]).flatMap((id) => ["--workspace", id]);
      const { code, stdout, stderr } = await server.run(["token", user, ...flags]);
      assert.equal(code, 0, stderr);
      return stdout.trim();
    },
    /** A client with a new token. */
    signIn: async (user = "dev", workspace = "team") =>
      createApi(url, await server.token(user, workspace), workspace),
    kill: (signal: NodeJS.Signals = "SIGKILL") => (child.kill(signal), exited),
  };
  return server;
}

export function createApi(url: string, token: string | undefined, workspace: string | undefined) {
  const headers = {
    ...(token && { authorization: `Bearer ${token}` }),
    ...(workspace && { "x-business-profile-id": workspace }),
  };
  const raw = (method: string, path: string, body?: unknown, init: RequestInit = {}) =>
    fetch(`${url}/v1${path}`, {
      method,
      body: body === undefined || typeof body === "string" ? body : JSON.stringify(body),
      ...init,
      headers: { ...headers, ...(init.headers as object) },
    });
  async function ok(method: string, path: string, body?: unknown): Promise<any> {
    const response = await raw(method, path, body);
    const text = await response.text();
    assert.ok(response.ok, `${method} ${path}: ${response.status} ${text}`);
    return JSON.parse(text);
  }

  const api = {
    url,
    token: token!,
    workspace: workspace!,
    raw,
    get: (path: string) => ok("GET", path),
    post: (path: string, body: unknown = {}) => ok("POST", path, body),
    /** The same user at another replica. */
    at: (other: { url: string }) => createApi(other.url, token, workspace),
    create: async (body: object = {}): Promise<string> => (await api.post("/sessions", body)).key,
    send: async (key: string, text: string, more: object = {}): Promise<string> =>
      (await api.post(`/sessions/${key}/messages`, { text, ...more })).turnId,

    /** Opens the event stream. It does not reconnect. */
    async stream(key: string, { executor, lastEventId }: { executor?: string; lastEventId?: string } = {}) {
      const stop = new AbortController();
      afterTest(() => stop.abort());
      const response = await raw(
        "GET",
        `/sessions/${key}/stream${executor ? `?executor=${executor}` : ""}`,
        undefined,
        {
          signal: stop.signal,
          headers: lastEventId === undefined ? {} : { "last-event-id": lastEventId },
        },
      );
      assert.equal(response.status, 200);
      const events: { id?: string; type: string; data: any }[] = [];
      const taken = new Set();
      const arrived = gate();
      let isOver = false;
      const parser = createParser({
        onEvent: ({ id, event, data }) => events.push({ id, type: event!, data: JSON.parse(data) }),
      });
      const ended = (async () => {
        try {
          for await (const text of response.body!.pipeThrough(new TextDecoderStream())) {
            parser.feed(text);
            arrived.signal();
          }
        } catch {
          // Closed by the test, or by a killed server.
        }
        isOver = true;
        arrived.signal();
      })();
      return {
        events,
        ended,
        /** The data of the first such event that no earlier call has taken. */
        async next(type: string, check = (_data: any) => true): Promise<any> {
          const event = await arrived.until(() => {
            const open = events.filter((candidate) => !taken.has(candidate));
            const found = open.find((candidate) => candidate.type === type && check(candidate.data));
            const failed = open.find((candidate) => candidate.type === "turn_error");
            assert.ok(
              found ?? !(failed ?? isOver),
              `no ${type}, after ${JSON.stringify(failed ?? events.at(-1))}`,
            );
            return found;
          });
          taken.add(event);
          return event.data;
        },
        all: (type: string) => events.filter((event) => event.type === type).map(({ data }) => data),
        text: () =>
          events.flatMap(({ type, data }) => (type === "assistant_delta" ? data.text : [])).join(""),
        lastId: () => events.findLast(({ id }) => id)?.id,
        close: () => (stop.abort(), ended),
      };
    },

    /** Attaches as a plain executor, and opens its stream. */
    async attach(key: string, body: object = {}) {
      const { executorId } = await api.post(`/sessions/${key}/attach`, body);
      return { id: executorId as string, ...(await api.stream(key, { executor: executorId })) };
    },
    result: (key: string, executorId: string, intentId: string, output: unknown, status = "ok") =>
      api.post(`/sessions/${key}/results`, { executorId, intentId, status, output }),
  };
  return api;
}
