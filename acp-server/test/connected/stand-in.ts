// A server on loopback that sends whatever a test tells it to, and keeps all that it is sent.
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { afterTest } from "../support/cleanup.ts";
import { gate } from "../support/wait.ts";

export const TOKEN = "stand-in-token-0123456789";
export const KEY = "session-1";
export const LIMITS = { profile: "build", editMode: "allowEdits", shellMode: "default" };

export const SESSION = {
  key: KEY,
  title: "A task",
  user: "user-1",
  execution: "local",
  status: "idle",
  hasPatch: false,
  createdAt: "2026-01-01T00:00:00Z",
  updatedAt: "2026-01-01T00:00:00Z",
};

export type StandIn = Awaited<ReturnType<typeof startStandIn>>;

export async function startStandIn() {
  const received: { route: string; body: any; headers: any; at: number }[] = [];
  const activity = gate();
  let stream;
  let count = 0;
  /** By the last word of the path. A number is a failure's status, and "drop" cuts the connection. */
  const replies: Record<string, (body: any) => unknown> = {
    workspaces: () => ({ workspaces: [{ id: "team" }], user: "user-1", cloud: { available: false } }),
    sessions: (body) => (body ? { key: KEY } : { sessions: [SESSION] }),
    attach: () => ({ executorId: "executor-1" }),
    execution: () => SESSION,
    results: () => ({ recorded: true }),
    messages: ({ turnId }) => ({ turnId }),
    replay: () => ({ session: SESSION, opened: {}, commands: [], updates: [], lastEventId: "0" }),
  };

  const server = createServer((request, response) => void answer(request, response));
  async function answer(request, response) {
    const route = new URL(request.url, "http://localhost").pathname.split("/").at(-1)!;
    const raw = await text(request).catch(() => "");
    const body = raw ? JSON.parse(raw) : undefined;
    if (route === "stream") {
      stream = response.writeHead(200, { "content-type": "text/event-stream" });
      standIn.send("hello", { session: SESSION });
    }
    received.push({ route, body, headers: request.headers, at: performance.now() });
    activity.signal();
    if (route === "stream") return;
    const reply = request.headers.authorization === `Bearer ${TOKEN}` ? await replies[route]?.(body) : 401;
    if (reply === "drop") return void response.destroy();
    const failure = { error: { code: "failed", message: "No." } };
    response
      .writeHead(typeof reply === "number" ? reply : 200, { "content-type": "application/json" })
      .end(JSON.stringify(typeof reply === "number" ? failure : (reply ?? {})));
  }
  await once(server.listen(0, "127.0.0.1"), "listening");
  afterTest(() => {
    server.closeAllConnections();
    server.close();
  });

  const standIn = {
    url: `http://127.0.0.1:${(server.address() as any).port}`,
    replies,
    of: (route: string) => received.filter((request) => request.route === route),
    until: (route: string, times = 1) => activity.until(() => standIn.of(route)[times - 1]),
    /** Every body so far. */
    everything: () => JSON.stringify(received.map(({ body }) => body)),
    send: (type: string, data: object, id?: string) =>
      void stream.write(`${id ? `id: ${id}\n` : ""}event: ${type}\ndata: ${JSON.stringify(data)}\n\n`),
    drop: () => void stream.destroy(),
    resultOf: (intentId: string) =>
      activity.until(() => standIn.of("results").find(({ body }) => body.intentId === intentId)?.body),
    call(tool: string, args: unknown, context?: object) {
      const intentId = `intent-${++count}`;
      const whole = context && {
        turnId: "turn-1",
        callId: intentId,
        agentId: "main",
        limits: LIMITS,
        ...context,
      };
      standIn.send("tool_intent", { intentId, tool, arguments: args, context: whole });
      return standIn.resultOf(intentId);
    },
    request(method: string, params: unknown = {}) {
      const intentId = `intent-${++count}`;
      standIn.send("executor_request", { intentId, method, params });
      return standIn.resultOf(intentId);
    },
  };
  return standIn;
}
