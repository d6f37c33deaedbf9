// Links to the ports of a private loopback. A terminal or an editor opens a link without telling us, so each leads
// to a page of ours, which starts to forward the port and then redirects to it. Until then the port stays private.
import { randomBytes } from "node:crypto";
import { createServer as createHttpServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createServer, type Server, type Socket } from "node:net";
import { messageOf } from "../../base/errors.ts";
import { listeningPort } from "../../system/listen.ts";
import { listenOn, type Loopback } from "./loopback.ts";
import { relay } from "./relay.ts";

export interface PortLinks {
  linkTo(port: number): string;
  /** Gives back the machine's ports whose servers have ended. */
  prune(): void;
  close(): void;
}

/** The machine's ports that lead into a session of this process, and so are no service of the user's. */
export const forwardedPorts = new Set<number>();

export async function openPortLinks(loopback: Loopback, listPorts: () => number[]): Promise<PortLinks> {
  // Without it, any web page could have a port forwarded.
  const secret = randomBytes(8).toString("hex");
  const forwards = new Map<number, Promise<Server>>();
  const sockets = new Set<Socket>();
  const keep = (socket: Socket) => {
    sockets.add(socket);
    return socket.on("error", () => {}).on("close", () => sockets.delete(socket));
  };

  async function forward(port: number): Promise<Server> {
    const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
      keep(client);
      loopback.connect(port).then(
        (inner) => relay(client, keep(inner)),
        () => client.destroy(),
      );
    });
    // The same number if it is free, since pages often have it written in them.
    const wanted = loopback.listMachinePorts().includes(port) ? 0 : port;
    await listenOn(server, wanted, "127.0.0.1").catch(() => listenOn(server, 0, "127.0.0.1"));
    forwardedPorts.add(listeningPort(server));
    return server.on("error", () => {});
  }

  function stopForwarding(port: number): void {
    forwards.get(port)?.then(
      (server) => {
        forwardedPorts.delete(listeningPort(server));
        server.close();
      },
      () => {},
    );
    forwards.delete(port);
  }

  async function answer({ url = "" }: IncomingMessage, response: ServerResponse): Promise<void> {
    const [, given, number, rest = ""] = /^\/(\w+)\/(\d+)([/?].*)?$/.exec(url) ?? [];
    const port = Number(number);
    response.setHeader("content-type", "text/plain").setHeader("cache-control", "no-store");
    if (given !== secret) return void response.writeHead(404).end("StemCode has no such link.\n");
    if (!listPorts().includes(port))
      return void response.writeHead(404).end(`Nothing in the session listens on port ${port} now.\n`);
    if (!forwards.has(port)) forwards.set(port, forward(port));
    const location = `http://127.0.0.1:${listeningPort(await forwards.get(port)!)}${rest || "/"}`;
    response.writeHead(307, { location }).end();
  }

  const pages = createHttpServer((request, response) => {
    answer(request, response).catch((error: unknown) => response.writeHead(500).end(messageOf(error)));
  }).on("connection", keep);
  await listenOn(pages, 0, "127.0.0.1");
  const base = `http://127.0.0.1:${listeningPort(pages)}/${secret}`;
  return {
    linkTo: (port) => `${base}/${port}`,
    prune() {
      const open = forwards.size > 0 ? listPorts() : [];
      for (const port of forwards.keys()) if (!open.includes(port)) stopForwarding(port);
    },
    close() {
      pages.close();
      for (const port of forwards.keys()) stopForwarding(port);
      for (const socket of sockets) socket.destroy();
    },
  };
}
