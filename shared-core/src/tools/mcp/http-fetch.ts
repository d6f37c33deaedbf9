// Node's `fetch` ignores proxy variables, and gives up on a tool that is silent for five minutes.
import { request as requestHttp } from "node:http";
import { request as requestHttps } from "node:https";
import { Readable } from "node:stream";
import { findProxy } from "../../system/find-proxy.ts";

/** As much of `fetch` as an MCP client needs: text bodies, and redirects left to the caller. */
export async function fetchOverNode(address: string | URL, init: RequestInit = {}): Promise<Response> {
  const url = new URL(address);
  const options = {
    method: init.method,
    headers: Object.fromEntries(new Headers(init.headers)),
    agent: await findProxy(url),
    signal: init.signal ?? undefined,
  };
  return new Promise((resolve, reject) => {
    (url.protocol === "https:" ? requestHttps : requestHttp)(url, options)
      .on("error", reject)
      .on("response", (message) => {
        const { statusCode: status = 500, statusMessage: statusText } = message;
        const headers = Object.entries(message.headers).map(([name, value]) => [name, String(value)]);
        const empty = [204, 205, 304].includes(status);
        if (empty) message.resume();
        try {
          const body = empty ? null : (Readable.toWeb(message) as ReadableStream<Uint8Array>);
          resolve(new Response(body, { status, statusText, headers: Object.fromEntries(headers) }));
        } catch (error) {
          reject(error);
        }
      })
      .end(init.body ?? undefined);
  });
}
