// Loaded only when there is a proxy. `import()` of a bundled CommonJS package has no named exports.
import { EventEmitter } from "node:events";
import type { ClientRequest } from "node:http";
import type { Socket } from "node:net";
import { HttpsProxyAgent } from "https-proxy-agent";
import { StemError } from "../base/errors.ts";

export { HttpsProxyAgent };

/** A TCP connection to `host` through an HTTP proxy. It throws if the proxy refuses. */
export async function connectThroughProxy(
  proxy: string,
  host: string,
  port: number,
  signal: AbortSignal,
): Promise<Socket> {
  // The agent only reports to the request, so any emitter will do.
  const request = new EventEmitter() as ClientRequest;
  let status: number | undefined;
  request.on("proxyConnect", ({ statusCode }: { statusCode: number }) => (status = statusCode));
  const agent = new HttpsProxyAgent(proxy, { signal });
  const socket = await agent.connect(request, { host, port, secureEndpoint: false });
  if (status === 200) return socket;
  const cure =
    status === 407 ? "Put your name and password in its URL." : "Ask its operator to allow the host.";
  throw new StemError("refused", `The proxy ${agent.proxy.host} answered ${status} for ${host}. ${cure}`);
}
