import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer as createHttpServer, request } from "node:http";
import { connect, createServer } from "node:net";
import { buffer, text } from "node:stream/consumers";
import { afterTest } from "../../../acp-server/test/support/cleanup.ts";
import { startSite } from "../../../acp-server/test/support/site.ts";
import { listenOn } from "../../src/shell/network/loopback.ts";
import { createProxy } from "../../src/shell/network/proxy.ts";

async function listen(server) {
  await listenOn(server, 0, "127.0.0.1");
  afterTest(() => void server.close());
  return server.address().port;
}

/** No name is looked up for real: each leads to this machine, unless a test says otherwise. */
async function open({ refuses = /^$/, ...options } = {}) {
  const [decided, lookedUp] = [[], []];
  const proxy = createProxy({
    async decide(host, facts) {
      decided.push({ host, ...facts });
      if (refuses.test(host)) throw new Error("Not on the list.");
    },
    resolve: async (name) => (lookedUp.push(name), [{ address: "127.0.0.1", family: 4 }]),
    ...options,
  });
  afterTest(() => proxy.close());
  const port = await listen(createServer((client) => proxy.accept(client)));
  const send = (method, path, headers = {}) =>
    request({ host: "127.0.0.1", port, method, path, headers, agent: false });
  return {
    proxy,
    port,
    decided,
    lookedUp,
    get: async (url, headers, body) => {
      const [response] = await once(send(body ? "POST" : "GET", url, headers).end(body), "response");
      return `${response.statusCode} ${await text(response)}`;
    },
    tunnel: async (authority, headers) => {
      const [response, socket, head] = await once(send("CONNECT", authority, headers).end(), "connect");
      socket.on("error", () => {}).unshift(head);
      return { status: response.statusCode, socket };
    },
  };
}

describe("the filtering proxy", () => {
  it("decides a host once, and passes a request on without what was meant for the proxy", async () => {
    const site = await startSite({ "/echo": (incoming, response) => void incoming.pipe(response) });
    const { get, decided } = await open();
    const headers = { host: "other.example", "proxy-authorization": "Basic eA==", authorization: "token" };
    const sent = await Promise.all(["a", "b"].map((body) => get(`${site.url}/echo?q=1`, headers, body)));
    assert.deepEqual(sent, ["200 a", "200 b"]);
    assert.deepEqual(decided, [{ host: site.host, isPrivate: true }]);
    const [{ url, headers: got }] = site.requests;
    assert.deepEqual(
      [url.search, got.host, got.authorization, got["proxy-authorization"]],
      ["?q=1", site.host, "token", undefined],
    );
  });

  it("carries every byte to a slow reader, also after the client has stopped sending", async () => {
    const data = randomBytes(24 * 1024 * 1024);
    const port = await listen(
      createServer({ allowHalfOpen: true }, (socket) => socket.resume().on("end", () => socket.end(data))),
    );
    const { socket } = await (await open()).tunnel(`127.0.0.1:${port}`);
    socket.end("request");
    const chunks = [];
    for await (const chunk of socket)
      chunks.push(await new Promise((resolve) => setImmediate(resolve, chunk)));
    assert.ok(Buffer.concat(chunks).equals(data));
  });

  it("neither looks up nor connects to a refused host, and records it once", async () => {
    const { get, tunnel, proxy, lookedUp, decided } = await open({ refuses: /example/ });
    assert.match(await get("http://a.example/x"), /^403 StemCode refused the connection to a\.example/);
    assert.equal((await tunnel("A.example:443")).status, 403);
    assert.equal((await tunnel("a.example:22")).status, 403);
    assert.deepEqual([lookedUp, decided.map(({ host }) => host)], [[], ["a.example", "a.example:22"]]);
    assert.deepEqual(proxy.takeFailures(), [
      { host: "a.example", kind: "refused", reason: "Not on the list." },
      { host: "a.example:22", kind: "refused", reason: "Not on the list." },
    ]);
    assert.deepEqual(proxy.takeFailures(), []);
  });

  it("decides a name that leads to a private address as that address, however an address is written", async () => {
    const site = await startSite({ "/": "inside" });
    const { get, tunnel, decided } = await open({ refuses: /^127|^\[/ });
    assert.match(await get(`http://public.example:${site.port}/`), /^403/);
    assert.deepEqual(decided.splice(0), [
      { host: `public.example:${site.port}`, isPrivate: false },
      { host: site.host, isPrivate: true, resolvedFrom: "public.example" },
    ]);
    for (const name of ["2130706433", "0x7f.1", "127.1", "[::ffff:127.0.0.1]"])
      assert.equal((await tunnel(`${name}:${site.port}`)).status, 403, name);
    assert.ok(decided.every(({ isPrivate }) => isPrivate));
    assert.equal(site.connections(), 0);
    assert.equal(await (await open()).get(`http://public.example:${site.port}/`), "200 inside");
  });

  it("goes through the user's own proxy, with its password", async () => {
    const seen = [];
    const note = ({ method, url, headers }) =>
      seen.push(`${method} ${url} ${atob(headers["proxy-authorization"].slice(6))}`);
    const outer = createHttpServer((incoming, response) => (note(incoming), response.end("passed on")));
    outer.on("connect", (incoming, socket) => {
      note(incoming);
      socket.write(`HTTP/1.1 ${incoming.url.startsWith("banned") ? "403 No" : "200 OK"}\r\n\r\n`);
      socket.on("error", () => {}).once("data", () => socket.end("tunnelled"));
    });
    const url = `http://me:p%40ss@127.0.0.1:${await listen(outer)}`;
    const before = { ...process.env };
    afterTest(() => void (process.env = before));
    process.env = { ...before, http_proxy: url, https_proxy: url, no_proxy: "none.example" };
    const { get, tunnel, proxy } = await open({
      resolve: () => Promise.reject(new Error("only the proxy can")),
    });
    assert.equal(await get("http://a.example/x"), "200 passed on");
    const { socket } = await tunnel("a.example:443");
    socket.write("hello");
    assert.equal(String(await buffer(socket)), "tunnelled");
    assert.deepEqual(seen, ["GET http://a.example/x me:p@ss", "CONNECT a.example:443 me:p@ss"]);
    assert.equal((await tunnel("banned.example:443")).status, 502);
    assert.match(proxy.takeFailures()[0].reason, /answered 403 for banned\.example/);
  });

  it("takes nothing without its password, and survives what is not a proxy request", async () => {
    const site = await startSite({ "/": "page" });
    const { get, tunnel, port, decided } = await open({ credentials: "name:secret" });
    const login = (pair) => ({ "proxy-authorization": `Basic ${btoa(pair)}` });
    assert.match(await get(site.url), /^407/);
    assert.equal((await tunnel(site.host, login("name:wrong!"))).status, 407);
    for (const target of [
      "a.example",
      "a.example:99999",
      "u@a.example:1",
      "*.example:443",
      "a`b.example:443",
    ])
      assert.equal((await tunnel(target, login("name:secret"))).status, 400, target);
    assert.match(await get("/", login("name:secret")), /^400/);
    assert.match(await text(connect(port, "127.0.0.1").end("\x05\x01\x00")), /400/);
    assert.deepEqual(decided, []);
    assert.equal(await get(site.url, login("name:secret")), "200 page");
  });

  it("connects nowhere once it has closed, even if the answer was yes", async () => {
    const site = await startSite();
    let asked;
    const question = new Promise((resolve) => (asked = resolve));
    const { get, proxy } = await open({ decide: () => new Promise((allow) => asked(allow)) });
    const waiting = get(site.url);
    const allow = await question;
    proxy.close();
    allow();
    await assert.rejects(waiting, /hang up|ECONNRESET/);
    assert.deepEqual([site.connections(), proxy.takeFailures()[0].kind], [0, "undecided"]);
  });
});
