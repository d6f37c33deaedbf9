// The desktop window's server. Whoever can use it can run commands, so it answers only its own page.
import { randomBytes, randomUUID, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { extname, join } from "node:path";
import { json } from "node:stream/consumers";
import { resolveFolder } from "@stemcode/core/acp/sessions";
import { locateAsset } from "@stemcode/core/system/assets";
import { messageOf } from "@stemcode/core/base/errors";
import { OWN_PAGE_POLICY } from "@stemcode/core/protocol/host";
import { LIMITS } from "@stemcode/core/base/limits";
import type { PageMessage, ServerMessage } from "./messages.ts";
import { WindowHost, type Shared } from "./window-host.ts";
import { resolveTyped, type Workspaces } from "./workspaces.ts";

/** How long the last page may be away, as it is while it reloads, before it counts as closed. An app's exit says so sooner. */
const RELOAD_MS = { tab: 5_000, app: 30_000 };
/** An ACP message at its limit, with room for a second round of escaping. */
const LARGEST_POST = 2 * LIMITS.message;

const TYPES: Record<string, string> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript",
  ".css": "text/css",
  ".png": "image/png",
};
const HEADERS = {
  "content-security-policy": OWN_PAGE_POLICY,
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "cache-control": "no-store",
};

export interface DesktopServer {
  /** The token is its first path segment and not a cookie, which every other port of this machine would be sent. */
  url: string;
  /** An address that leads to `url` once, for a command line, which other users can read. */
  issueTicket(): URL;
  /** Whether the page is in a browser of our own. */
  isApp: boolean;
  wasVisited: boolean;
  /** Resolves when the last page has been closed. */
  deserted: Promise<void>;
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
  let desert = (): void => {};
  let lastSeen: NodeJS.Timeout | undefined;

  const server = createServer((request, response) => {
    answer(request, response).catch((error: unknown) => refuse(response, 400, messageOf(error)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const authority = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const origin = `http://${authority}`;

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method, headers } = request;
    for (const [name, value] of Object.entries(HEADERS)) response.setHeader(name, value);
    const from = headers.origin ?? (method === "GET" ? origin : undefined);
    if (headers.host !== authority || from !== origin)
      return refuse(response, 403, "StemCode answers only its own page, at the address that it printed.");
    const { pathname, searchParams } = new URL(request.url ?? "/", origin);
    const [, given = "", name = ""] = /^\/([^/]*)\/(.*)$/.exec(pathname) ?? [];
    if (ticket && matches(given, ticket)) {
      ticket = undefined;
      return void response.writeHead(303, { location: desktop.url }).end();
    }
    if (!matches(given, token))
      return refuse(response, 403, "Open the whole address that `stemcode desktop` printed.");
    lastSeen?.refresh();

    const file = files.get(name || "index.html");
    const host = hosts.get(name);
    if (method === "GET" && file) {
      const body = await readFile(file);
      response.setHeader("content-type", TYPES[extname(file)] ?? "application/octet-stream").end(body);
    } else if (method === "POST" && name === "connect") {
      await connect(response, searchParams.get("folder") ?? folder);
    } else if (method === "POST" && host) {
      if (!(Number(headers["content-length"]) <= LARGEST_POST))
        return refuse(response, 413, "That message is too large. Mention the file with @ instead.");
      for (const message of (await json(request)) as PageMessage[]) {
        if (hosts.has(name)) host.receive(message);
      }
      response.writeHead(204).end();
    } else refuse(response, 404, "Not found.");
  }

  /** Streams a line of JSON for each message, for as long as the page lives. */
  async function connect(response: ServerResponse, wanted: string | undefined): Promise<void> {
    const id = randomUUID();
    let [cwd, problem]: (string | undefined)[] = [];
    try {
      cwd = wanted && resolveFolder(resolveTyped(wanted));
    } catch (error) {
      problem = messageOf(error);
    }
    const post = (message: ServerMessage): Promise<void> =>
      new Promise((resolve) => response.write(`${JSON.stringify(message)}\n`, () => resolve()));
    const host = new WindowHost(cwd, shared, post);
    hosts.set(id, host);
    desktop.wasVisited = true;
    response.on("close", () => {
      hosts.delete(id);
      void host.stop();
      clearTimeout(lastSeen);
      lastSeen = setTimeout(() => hosts.size === 0 && desert(), RELOAD_MS[desktop.isApp ? "app" : "tab"]);
    });
    response.setHeader("content-type", "application/x-ndjson");
    const recent = await workspaces.listRecent();
    await post({ type: "window", id, folder: cwd, recent, isApp: desktop.isApp, problem });
  }

  const desktop: DesktopServer = {
    url: `${origin}/${token}/`,
    issueTicket: () => new URL(`/${(ticket = randomBytes(24).toString("base64url"))}/`, origin),
    isApp: false,
    wasVisited: false,
    deserted: new Promise((resolve) => (desert = resolve)),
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

function refuse(response: ServerResponse, status: number, reason: string): void {
  if (response.headersSent) response.destroy();
  else response.writeHead(status, { "content-type": "text/plain", connection: "close" }).end(reason);
}
