// The desktop window's server. Whoever can use it can run commands, so it answers only its own page.
import { randomBytes, randomUUID, timingSafeEqual } from "node:crypto";
import { readdirSync } from "node:fs";
import { readFile } from "node:fs/promises";
import type { Server } from "node:http";
import { join } from "node:path";
import { createAdaptorServer } from "@hono/node-server";
import { listenOnLoopback } from "@stemcode/core/system/listen";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { stream } from "hono/streaming";
import type { StreamingApi } from "hono/utils/stream";
import { getMimeType } from "hono/utils/mime";
import { resolveFolder } from "@stemcode/core/agent";
import { locateAsset } from "@stemcode/core/system/assets";
import { messageOf } from "@stemcode/core/base/errors";
import { OWN_PAGE_POLICY } from "@stemcode/core/protocol/host";
import { LIMITS } from "@stemcode/core/base/limits";
import type { PageMessage, ServerMessage } from "./messages.ts";
import { WindowHost, type Shared } from "./window-host.ts";
import { resolveTyped, type Workspaces } from "./workspaces.ts";

/** How long the last page may be disconnected, as in a reload, before it counts as closed. An app window's exit is noticed at once. */
const RELOAD_MS = { tab: 5_000, app: 30_000 };
/** An ACP message at its limit, with room for a second round of escaping. */
const LARGEST_POST = 2 * LIMITS.message;

const HEADERS = {
  "content-security-policy": OWN_PAGE_POLICY,
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "cache-control": "no-store",
};

export interface DesktopServer {
  /** The token is its first path segment and not a cookie, which every other port of this machine would be sent. */
  url: string;
  /** An address that redirects to `url` once. It is safe on a command line, which other users can read. */
  issueTicket(): URL;
  /** Whether the page is in a browser of our own. */
  isApp: boolean;
  wasVisited: boolean;
  /** Resolves when the last page has been closed. */
  lastPageClosed: Promise<void>;
  close(): Promise<void>;
}

export async function startServer(workspaces: Workspaces, folder?: string): Promise<DesktopServer> {
  const token = randomBytes(24).toString("base64url");
  const files = new Map(
    ["chat-view", "desktop"]
      .map(locateAsset)
      .flatMap((directory) => readdirSync(directory).map((name) => [name, join(directory, name)] as const)),
  );
  const shared: Shared = { workspaces, stopped: Promise.resolve() };
  const hosts = new Map<string, WindowHost>();
  let ticket: string | undefined;
  let onLastPageClosed = (): void => {};
  let lastSeen: NodeJS.Timeout | undefined;

  const app = new Hono();
  // Other code in this process expects Node's own Request and Response.
  const server = createAdaptorServer({ fetch: app.fetch, overrideGlobalObjects: false }) as Server;
  const authority = `127.0.0.1:${await listenOnLoopback(server)}`;
  const origin = `http://${authority}`;

  app.onError((error, c) => c.text(messageOf(error), 400));
  app.use(async (c, next) => {
    for (const [name, value] of Object.entries(HEADERS)) c.header(name, value);
    const from = c.req.header("origin") ?? (c.req.method === "GET" ? origin : undefined);
    if (c.req.header("host") !== authority || from !== origin)
      return c.text("StemCode answers only its own page, at the address that it printed.", 403);
    const [, given = ""] = c.req.path.split("/");
    if (ticket && matches(given, ticket)) {
      ticket = undefined;
      return c.redirect(desktop.url, 303);
    }
    if (!matches(given, token)) return c.text("Open the whole address that `stemcode desktop` printed.", 403);
    lastSeen?.refresh();
    return next();
  });
  app.on("GET", ["/:token/", "/:token/:name"], async (c) => {
    const file = files.get(c.req.param("name") ?? "index.html");
    return file
      ? c.body(await readFile(file), 200, { "content-type": getMimeType(file) ?? "" })
      : c.notFound();
  });
  app.post("/:token/connect", (c) => {
    c.header("content-type", "application/x-ndjson");
    return stream(c, (output) => connect(output, c.req.query("folder") ?? folder));
  });
  const limit = bodyLimit({
    maxSize: LARGEST_POST,
    onError: (c) => c.text("That message is too large. Mention the file with @ instead.", 413),
  });
  app.post("/:token/:window", limit, async (c) => {
    const id = c.req.param("window");
    if (!hosts.has(id)) return c.notFound();
    for (const message of await c.req.json<PageMessage[]>()) hosts.get(id)?.receive(message);
    return c.body(null, 204);
  });

  /** Streams a line of JSON for each message, for as long as the page lives. */
  async function connect(output: StreamingApi, wanted: string | undefined): Promise<void> {
    const id = randomUUID();
    let [cwd, problem]: (string | undefined)[] = [];
    try {
      cwd = wanted && resolveFolder(resolveTyped(wanted));
    } catch (error) {
      problem = messageOf(error);
    }
    const closed = new Promise<void>((resolve) => output.onAbort(resolve));
    const post = (message: ServerMessage): Promise<void> =>
      output.writeln(JSON.stringify(message)).then(() => {});
    const host = new WindowHost(cwd, shared, post);
    hosts.set(id, host);
    desktop.wasVisited = true;
    const recent = await workspaces.listRecent();
    await post({ type: "window", id, folder: cwd, recent, isApp: desktop.isApp, problem });
    await closed;
    hosts.delete(id);
    void host.stop();
    clearTimeout(lastSeen);
    lastSeen = setTimeout(
      () => hosts.size === 0 && onLastPageClosed(),
      RELOAD_MS[desktop.isApp ? "app" : "tab"],
    );
  }

  const desktop: DesktopServer = {
    url: `${origin}/${token}/`,
    issueTicket: () => new URL(`/${(ticket = randomBytes(24).toString("base64url"))}/`, origin),
    isApp: false,
    wasVisited: false,
    lastPageClosed: new Promise((resolve) => (onLastPageClosed = resolve)),
    async close() {
      for (const host of hosts.values()) void host.stop();
      server.close();
      server.closeAllConnections();
      await Promise.all([shared.stopped, workspaces.flush()]);
    },
  };
  return desktop;
}

function matches(given: string, secret: string): boolean {
  const [a, b] = [Buffer.from(given), Buffer.from(secret)];
  return a.length === b.length && timingSafeEqual(a, b);
}
