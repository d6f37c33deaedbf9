// The services on the machine's own loopback, such as the user's database. Programs use no proxy for `localhost`,
// so a port of ours stands in for the service on the session's loopback. That takes the port from the session's own
// servers, so it is done only for a service that the command or its settings name, and only while the command runs.
import type { Server, Socket } from "node:net";
import { LOOPBACK } from "../../system/route.ts";
import type { Loopback } from "./loopback.ts";
import { nameHost } from "./proxy.ts";
import { listLocalMirrors } from "./registries.ts";

const ADDRESS = /(?<![\w.-])(localhost|127\.0\.0\.1|\[::1\]):(\d{1,5})\b/gi;

/** By port, the loopback addresses in a line, its variables and its package managers' settings. */
export function findNamedServices(
  line: string,
  folders: string[],
  env: NodeJS.ProcessEnv,
): Map<number, string> {
  // The user's proxy and StemCode's own services are not for commands.
  const values = Object.keys(env).flatMap((name) => (/_proxy$|^STEMCODE_/i.test(name) ? [] : env[name]));
  const text = [line, ...values, ...listLocalMirrors(folders, env).map(nameHost)].join("\n");
  return new Map(
    [...text.matchAll(ADDRESS)].map(([address, , port]) => [Number(port), address.toLowerCase()]),
  );
}

type Accept = (client: Socket) => void;

export interface ServicePorts {
  has(port: number): boolean;
  /** Passes a port's connections to `accept`, until the function that it gives is called. */
  add(port: number, accept: Accept): Promise<() => void>;
}

export function createServicePorts(loopback: Loopback): ServicePorts {
  const ports = new Map<number, { users: Accept[]; servers: Promise<Server[]> }>();

  async function listen(port: number, users: Accept[]): Promise<Server[]> {
    // A machine may have no IPv6, and a port below 1024 cannot be had.
    const tries = await Promise.allSettled(LOOPBACK.map(({ address }) => loopback.listen(port, address)));
    return tries
      .flatMap((result) => (result.status === "fulfilled" ? result.value : []))
      .map((server) =>
        server
          .on("error", () => {})
          // Which command connects cannot be told, and the newest is the likeliest.
          .on("connection", (client) => (users.length > 0 ? users.at(-1)!(client) : client.destroy())),
      );
  }

  return {
    has: (port) => ports.has(port),
    async add(port, accept) {
      const users = ports.get(port)?.users ?? [];
      users.push(accept);
      if (!ports.has(port)) ports.set(port, { users, servers: listen(port, users) });
      const servers = await ports.get(port)!.servers;
      return () => {
        users.splice(users.indexOf(accept), 1);
        if (users.length > 0) return;
        ports.delete(port);
        for (const server of servers) server.close();
      };
    },
  };
}
