import { once, setMaxListeners } from "node:events";
import { createServer, type Socket } from "node:net";
import { bareHost, portOf } from "../../system/addresses.ts";
import { listenOnLoopback } from "../../system/listen.ts";
import { connectTo } from "../../system/route.ts";
import type { Route } from "./hosts.ts";

const SOCKS_READY = Buffer.from([5, 0]);
const SOCKS_CONNECTED = Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]);
const SOCKS_NAME = 3;

/**
 * The browser's only way out: a SOCKS5 proxy that connects to admitted hosts and nowhere else. That also holds for
 * what DevTools cannot intercept, such as WebSockets, preconnects and the browser's own traffic.
 */
export interface Tunnel {
  port: number;
  allow(url: URL, route: Route): void;
  close(): void;
}

function reach(url: URL, { lookup, connect }: Route, signal: AbortSignal): Promise<Socket> {
  return connect?.() ?? connectTo(url, { lookup, signal });
}

export async function openTunnel(): Promise<Tunnel> {
  const routes = new Map<string, [URL, Route]>();
  const sockets = new Set<Socket>();
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  const keep = (socket: Socket) => {
    sockets.add(socket);
    return socket.on("error", () => socket.destroy());
  };

  // Chromium sends each step whole and waits for the answer, and gives even an address as a name.
  async function serve(client: Socket): Promise<void> {
    await once(client, "data");
    client.write(SOCKS_READY);
    const [request] = (await once(client, "data")) as [Buffer];
    const host = request
      .subarray(5, -2)
      .toString()
      .replace(/^\[|\]$/g, "");
    const found =
      request[3] === SOCKS_NAME && routes.get(`${host} ${request.readUInt16BE(request.length - 2)}`);
    if (!found) return void client.destroy();
    const server = keep(await reach(...found, closing.signal));
    client.write(SOCKS_CONNECTED);
    client.pipe(server).pipe(client);
    server.on("error", () => client.destroy());
  }

  const listener = createServer((client) => void serve(keep(client)).catch(() => client.destroy()));
  return {
    port: await listenOnLoopback(listener),
    allow: (url, route) => void routes.set(`${bareHost(url)} ${portOf(url)}`, [url, route]),
    close() {
      listener.close();
      for (const socket of sockets) socket.destroy();
      closing.abort();
    },
  };
}
