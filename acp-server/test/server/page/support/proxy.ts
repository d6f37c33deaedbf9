import { once } from "node:events";
import { createServer, request as forward } from "node:http";
import type { AddressInfo } from "node:net";
import { pipeline } from "node:stream";
import { buffer } from "node:stream/consumers";
import { afterTest } from "../../../support/cleanup.ts";

const PREFIX = "/tools/stemcode";

/** A round-robin proxy that mounts replicas under a path. It answers 502 for a dead one, and keeps trying it. */
export async function startProxy(replicas: { port: number }[]) {
  let turn = 0;
  const server = createServer((request, response) => {
    const { method, url = "", headers } = request;
    if (!url.startsWith(`${PREFIX}/`)) return void response.writeHead(404).end();
    void buffer(request).then(
      (body) => {
        const { port } = proxy.replicas[turn++ % proxy.replicas.length] ?? {};
        if (!port) return void response.writeHead(502).end();
        proxy.requests.push(`${method} ${url.slice(PREFIX.length)}`);
        const path = url.slice(PREFIX.length);
        const upstream = forward(
          { host: "127.0.0.1", port, method, path, headers, agent: false },
          (answer) => {
            response.writeHead(answer.statusCode!, answer.headers).flushHeaders();
            pipeline(answer, response, () => {});
          },
        );
        upstream.on("error", () =>
          response.headersSent ? response.destroy() : response.writeHead(502).end(),
        );
        response.on("close", () => upstream.destroy());
        upstream.end(body);
      },
      () => {},
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  afterTest(() => server.close().closeAllConnections());
  const proxy = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${PREFIX}`,
    replicas,
    requests: [] as string[],
    /** Ends every connection, streams included. */
    cut: () => server.closeAllConnections(),
  };
  return proxy;
}
