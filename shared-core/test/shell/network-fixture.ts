import { once } from "node:events";
import { createServer } from "node:http";
import { afterTest } from "../../../acp-server/test/support/cleanup.ts";

/** A web server on this machine's loopback, which stands for a service of the user's or a host outside. */
export async function serve(answer = (request, response) => response.end(`served ${request.url}`), port = 0) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request);
    answer(request, response);
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  afterTest(() => {
    server.close();
    server.closeAllConnections();
  });
  return { server, requests, port: server.address().port, host: `127.0.0.1:${server.address().port}` };
}

/** Sets variables of this process for one test. */
export function setEnv(variables) {
  for (const [name, value] of Object.entries(variables)) {
    const before = process.env[name];
    process.env[name] = value;
    afterTest(() => void (before === undefined ? delete process.env[name] : (process.env[name] = before)));
  }
}
