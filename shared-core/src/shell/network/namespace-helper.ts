// Runs inside a session's network namespace, opens sockets there and hands them to StemCode. A socket stays in the
// namespace where it was made, so no traffic passes through this process.
import { createServer, Server } from "node:net";
import { codeOf } from "../../base/errors.ts";
import { connectLocally, listenOn } from "./loopback.ts";

/** With an address it listens there, and without one it connects. */
export interface HelperRequest {
  id: number;
  port: number;
  address?: string;
}

/** Comes with the socket, unless there is an error. */
export interface HelperReply {
  id: number;
  error?: string;
}

async function serve({ id, port, address }: HelperRequest): Promise<void> {
  try {
    const socket = await (address ? listenOn(createServer(), port, address) : connectLocally(port));
    // Node closes our copy of a connection by itself, but not of a listener.
    process.send?.(
      { id } satisfies HelperReply,
      socket,
      {},
      () => socket instanceof Server && socket.close(),
    );
  } catch (error) {
    process.send?.({ id, error: codeOf(error) ?? "failed" } satisfies HelperReply);
  }
}

process.on("message", (request: HelperRequest) => void serve(request));
process.on("disconnect", () => process.exit());
