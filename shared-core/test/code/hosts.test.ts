import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { afterTest } from "../../../acp-server/test/support/cleanup.ts";
import { startSite } from "../../../acp-server/test/support/site.ts";
import { looksPrivate, parseUrl } from "../../src/system/addresses.ts";
import { download } from "../../src/tools/web/download.ts";
import { createHosts } from "../../src/tools/web/hosts.ts";
import { openTunnel } from "../../src/tools/web/tunnel.ts";

describe("web addresses", () => {
  it("are classified by their text alone, however they are written", () => {
    const inside =
      `localhost app.localhost. 127.1 0x7f.1 2130706433 0.0.0.0 10.1.2.3 172.31.0.1 192.168.0.1 169.254.0.1
      100.64.0.1 [::1] [::] [fd00::1] [fe80::1] [::ffff:10.0.0.1] [64:ff9b::10.0.0.1]`.split(/\s+/);
    const outside =
      "example.com localhost.example.com 172.32.0.1 203.0.113.1 [2001:db8::1] [64:ff9b::203.0.113.1]".split(
        " ",
      );
    assert.deepEqual(
      [...inside, ...outside].filter((host) => looksPrivate(parseUrl(host))),
      inside,
    );
  });

  it("get the scheme that fits, and only http or https", () => {
    assert.deepEqual(
      ["example.com/a", "example.com:8443", "localhost:3000/a", " HTTP://Example.com "].map(
        (text) => parseUrl(text).href,
      ),
      [
        "https://example.com/a",
        "https://example.com:8443/",
        "http://localhost:3000/a",
        "http://example.com/",
      ],
    );
    for (const text of ["file:///a", "javascript:go()", "ftp://example.com", "", "two words"])
      assert.throws(() => parseUrl(text), /not an http or https URL/);
  });

  it("ask again when a name turns out to be private, and connect to the address that was judged", async () => {
    const site = await startSite({ "/": "inside" });
    const url = new URL(`http://docs.example.test:${site.port}/`);
    const { signal } = new AbortController();
    const asked: unknown[] = [];
    let lookups = 0;
    const hosts = createHosts(async () => (lookups++, [{ address: "127.0.0.1", family: 4 }]));
    const get = (allow: boolean) => {
      const authorize = async (effect) => {
        asked.push(effect);
        if (!allow) throw new Error("refused");
      };
      const admit = hosts.admitter([url], { signal, showOutput() {}, authorize });
      return download({ url, admit, accept: "*/*", mostBytes: 100, timeoutSeconds: 30 }, signal);
    };
    await assert.rejects(get(false), /refused/);
    assert.deepEqual(
      [asked, site.connections()],
      [[{ kind: "network", host: url.host, isPrivate: true }], 0],
    );
    assert.equal(String((await get(true)).body), "inside");
    assert.equal(lookups, 2);
  });
});

describe("the browser's tunnel", () => {
  /** A client that has asked the tunnel for a.test, behind a proxy that answers with `status`. */
  async function connectBehindProxy(status) {
    const proxy = createServer().on("connect", ({ url, headers }, socket) => {
      socket.on("error", () => {}).write(`HTTP/1.1 ${status}\r\n\r\n`);
      socket.once("data", () => socket.end(`${url} ${headers["proxy-authorization"]}`));
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    const before = process.env;
    process.env = { http_proxy: `http://a:b%40@127.0.0.1:${(proxy.address() as any).port}` };
    const tunnel = await openTunnel();
    afterTest(() => {
      process.env = before;
      tunnel.close();
      proxy.close();
    });
    const lookup = () => assert.fail("The proxy looks the name up.");
    tunnel.allow(new URL("http://a.test"), { lookup, isPrivate: false });
    const client = connect(tunnel.port, "127.0.0.1");
    client.write("\x05\x01\x00");
    await once(client, "data");
    client.write("\x05\x01\x00\x03\x06a.test\x00\x50");
    return client;
  }

  it("goes through the user's proxy, with its login", async () => {
    const client = await connectBehindProxy("200 OK");
    await once(client, "data");
    client.write("hello");
    assert.equal(String((await once(client, "data"))[0]), `a.test:80 Basic ${btoa("a:b@")}`);
  });

  it("does not report a connection that the proxy refused", async () => {
    const client = await connectBehindProxy("407 Proxy Authentication Required");
    const said = await Promise.race([once(client, "data"), once(client, "close").then(() => "nothing")]);
    assert.equal(said, "nothing");
  });
});
