// A real server, and a laptop that is logged in to it and has no provider of its own.
import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import { afterTest } from "../support/cleanup.ts";
import { NO_PROVIDER, startServer } from "../support/server.ts";
import { createWorld, type WorldOptions } from "../support/world.ts";
import { logIn } from "./support.ts";

/** A network between the two that can fail. */
async function startLine(port: number) {
  const sockets = new Set<Socket>();
  const relay = createServer((near) => {
    const far = connect(port, "127.0.0.1");
    near.pipe(far).pipe(near);
    for (const socket of [near, far]) {
      sockets.add(socket);
      socket.on("error", () => {}).on("close", () => (near.destroy(), far.destroy()));
    }
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  const cut = () => sockets.forEach((socket) => socket.destroy());
  afterTest(() => (cut(), relay.close()));
  return { url: `http://127.0.0.1:${(relay.address() as any).port}`, cut };
}

export async function serve(options: WorldOptions = {}) {
  const world = await createWorld(options);
  const server = await startServer(world);
  Object.assign(world.env, NO_PROVIDER);
  const [api, line] = await Promise.all([server.signIn(), startLine(server.port)]);
  await logIn(world, line.url, api.token);
  return { world, server, api, line };
}
