// A server that says exactly what a test tells it to, for the faults and lies that the real one never commits.
import type { RequestListener, ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import type { EditorOptions } from "../../../../acp-server/test/support/editor.ts";
import { connectInProcess } from "../../../../acp-server/test/support/in-process.ts";
import { startSite } from "../../../../acp-server/test/support/site.ts";
import { gate } from "../../../../acp-server/test/support/wait.ts";
import { createRemoteAgent, type RemoteAgentOptions } from "../../../src/remote/remote-backend.ts";
import { createServerClient } from "../../../src/remote/server-client.ts";

export const SUMMARY = {
  key: "k1",
  title: "",
  user: "test",
  execution: "cloud",
  status: "idle",
  hasPatch: false,
  createdAt: "2026-01-01T00:00:00Z",
  updatedAt: "2026-01-01T00:00:00Z",
};

export const reply =
  (body: unknown, status = 200, headers = {}): RequestListener =>
  (_, response) =>
    void response
      .writeHead(status, { "content-type": "application/json", ...headers })
      .end(JSON.stringify(body));

export const reset: RequestListener = (request) => void request.socket.destroy();

/** Answers each request with the next listener. */
export const inTurn =
  (...listeners: RequestListener[]): RequestListener =>
  (request, response) =>
    listeners.shift()!(request, response);

export const frame = (event: string, data: unknown, id?: number) =>
  `${id ? `id: ${id}\n` : ""}event: ${event}\ndata: ${JSON.stringify(data)}\n\n`;

export const openStream = (response: ServerResponse) =>
  response.writeHead(200, { "content-type": "text/event-stream" });

/** The session `k1`, which accepts every post. `routes` replaces any of its routes. */
export async function startScriptedServer(routes: Record<string, RequestListener> = {}) {
  const activity = gate();
  const posts: { route: string; body: any }[] = [];
  let stream: ServerResponse | undefined;
  let lastId = 0;
  const accept =
    (route: string, answer: (body: any) => unknown): RequestListener =>
    (request, response) =>
      void json(request).then((body) => {
        posts.push({ route, body });
        reply(answer(body))(request, response);
        activity.signal();
      });
  const ofSession: Record<string, RequestListener> = {
    replay: reply({ session: SUMMARY, opened: {}, commands: [], updates: [], lastEventId: "0" }),
    stream(_, response) {
      (stream = openStream(response)).write(frame("hello", { session: SUMMARY }));
      activity.signal();
    },
    messages: accept("messages", ({ turnId }) => ({ turnId })),
    cancel: accept("cancel", () => ({})),
    answers: accept("answers", () => ({ recorded: true })),
    requests: accept("requests", () => ({ result: {} })),
    ...routes,
  };
  const site = await startSite({
    "/v1/sessions": reply({ key: "k1" }),
    ...Object.fromEntries(
      Object.entries(ofSession).map(([name, serve]) => [`/v1/sessions/k1/${name}`, serve]),
    ),
  });
  const server = {
    site,
    posts,
    posted: (route: string, index = 0) =>
      activity.until(() => posts.filter((post) => post.route === route)[index]?.body),
    async emit(event: string, data: unknown) {
      (await activity.until(() => stream)).write(frame(event, data, ++lastId));
    },
    update: (update: object) => server.emit("session_update", { update }),
    /** Ends the stream, as a replica that leaves does. */
    drop() {
      stream!.end();
      stream = undefined;
    },
  };
  return server;
}

/** The adapter in this process, behind the client that checks every message against ACP's schema. */
export function connectAdapter(
  login: { url: string; token?: string; workspace?: string },
  options: Partial<RemoteAgentOptions> = {},
  editor: EditorOptions = {},
) {
  const adapter = createRemoteAgent({
    server: createServerClient({ token: "token", workspace: "team", ...login }),
    version: "0",
    onUsersMachine: true,
    newSession: () => ({}),
    ...options,
  });
  return connectInProcess(adapter.app, "/project", editor, () => adapter.close());
}
