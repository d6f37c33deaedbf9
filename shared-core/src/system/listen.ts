import { once } from "node:events";
import type { AddressInfo, Server } from "node:net";

export const listeningPort = (server: Server): number => (server.address() as AddressInfo).port;

/** Listens on a free port that only this machine can reach, and returns the port. */
export async function listenOnLoopback(server: Server): Promise<number> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return listeningPort(server);
}
