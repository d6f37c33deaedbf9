import { once } from "node:events";
import { connect, type Server, type Socket } from "node:net";
import { LOOPBACK, pinLookup } from "../../system/route.ts";

/** The loopback that a session's commands share. */
export interface Loopback {
  /** It is not the machine's, so nothing else can reach it, and its ports are free whatever the user runs. */
  isPrivate: boolean;
  /** The program and arguments that run another program on it. */
  enter: string[];
  listen(port: number, address: string): Promise<Server>;
  connect(port: number): Promise<Socket>;
  /** The ports that the commands with these process ids listen on. On a private loopback, all that are open. */
  listPorts(commands: number[]): number[];
  /** The ports that are open on the machine's own loopback. */
  listMachinePorts(): number[];
  close(): Promise<void>;
}

export async function listenOn<Kind extends Server>(server: Kind, port: number, host: string): Promise<Kind> {
  await once(server.listen({ port, host }), "listening");
  return server;
}

/** Connects to a port on the calling process's loopback, by IPv4 or IPv6. Nothing is read from it yet. */
export async function connectLocally(port: number): Promise<Socket> {
  const socket = connect({ host: "localhost", port, lookup: pinLookup(LOOPBACK) }).pause();
  await once(socket, "connect");
  return socket;
}
