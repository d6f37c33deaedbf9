import assert from "node:assert/strict";
import { redirect, serve, startSite } from "../../../acp-server/test/support/site.ts";
import { parseServerUrl } from "../../src/remote/address.ts";
import { followSession } from "../../src/remote/event-stream.ts";
import { createServerClient } from "../../src/remote/server-client.ts";
import { frame, inTurn, openStream, reply, reset } from "./support/scripted-server.ts";

const clientOf = (url: string) => createServerClient({ url, token: "secret", workspace: "team" });
const failure = (status: number, message: string, code = "failed") =>
  reply({ error: { code, message } }, status);

describe("the server's HTTP client", () => {
  it("takes plain HTTP only on loopback, and keeps a base path", () => {
    assert.equal(
      parseServerUrl(" HTTPS://Example.com/tools/stem/?x#y\r\n"),
      "https://example.com/tools/stem",
    );
    for (const host of ["localhost:1", "127.0.0.2", "[::1]:80"]) parseServerUrl(`http://${host}`);
    for (const host of ["example.com", "127.0.0.1.example.com", "localhost.example.com", "0.0.0.0"])
      assert.throws(() => parseServerUrl(`http://${host}`), /Plain HTTP.*Use https/);
    for (const text of ["example.com", "localhost:8080", "file:///x"])
      assert.throws(() => parseServerUrl(text), /must be a URL/);
    assert.throws(() => parseServerUrl("https://user:word@example.com"), /cannot hold a user/);
  });

  it("sends the token and workspace under the base path, and never quotes a bad token", async () => {
    const site = await startSite({ "/stem/v1/sessions": reply({ sessions: [] }) });
    await clientOf(`${site.url}/stem/`).call("listSessions", { query: { limit: 5, offset: undefined } });
    const [{ url, headers }] = site.requests;
    assert.deepEqual(
      [url.search, headers.authorization, headers["x-business-profile-id"]],
      ["?limit=5", "Bearer secret", "team"],
    );
    assert.throws(
      () => createServerClient({ url: site.url, token: "sec\nret" }),
      /^Error: That is not a token/,
    );
    await assert.rejects(
      clientOf(site.url).call("getSession", { key: "../workspaces" }),
      /not a session's key/,
    );
  });

  it("repeats what is safe through a dead replica, a proxy's 502, 503 and 429", async () => {
    const site = await startSite({
      "/v1/sessions/k/messages": inTurn(
        failure(503, "Draining"),
        reset,
        serve("text/html", "", {}, 502),
        reply({ turnId: "t" }),
      ),
      "/v1/sessions": inTurn(failure(429, "Slow down"), reply({ key: "k" })),
      "/v1/sessions/k": inTurn(reset, failure(404, "No such session")),
    });
    const server = clientOf(site.url);
    assert.deepEqual(await server.call("sendMessage", { key: "k", body: { text: "Go", turnId: "t" } }), {
      turnId: "t",
    });
    assert.deepEqual(await server.call("createSession", { body: {} }), { key: "k" });
    assert.deepEqual(await server.call("deleteSession", { key: "k" }), {});
  });

  it("does not repeat what may have taken effect", async () => {
    const site = await startSite({ "/v1/sessions": reset, "/v1/sessions/k/messages": reset });
    const server = clientOf(site.url);
    await assert.rejects(server.call("createSession", { body: {} }), /Cannot reach.*Check the address/);
    await assert.rejects(server.call("sendMessage", { key: "k", body: { text: "Go" } }), /Cannot reach/);
    assert.equal(site.requests.length, 2);
  });

  it("names the cure for each failure, and follows no redirect", async () => {
    const other = await startSite();
    const cases = [
      [redirect(other.url), "failed", /redirects.*own address/],
      [failure(401, "No", "unauthorized"), "refused", /stemcode login http:/],
      [failure(400, "Bad \x1b[2J field", "usage"), "usage", /^Bad ␛\[2J field$/],
      [failure(500, "Broken", "made_up"), "failed", /^Broken$/],
      [serve("text/html", "", {}, 413), "too_large", /too large/],
      [serve("text/html", "Not found", {}, 404), "failed", /not as a StemCode server/],
      [serve("text/html", "<p>Welcome"), "failed", /cannot read/],
      [reply({ sessions: [{ key: 1 }] }), "failed", /cannot read/],
    ] as const;
    const site = await startSite({ "/v1/sessions": inTurn(...cases.map(([listener]) => listener)) });
    for (const [, code, message] of cases)
      await assert.rejects(clientOf(site.url).call("listSessions", {}), { code, message });
    assert.equal(other.connections(), 0);
  });
});

describe("the event stream", () => {
  const delta = (id: number, text = `${id}`) => frame("assistant_delta", { text }, id);
  const sends = (text: string) => (_, response) => void openStream(response).end(text);
  const stalls = (text: string) => (_, response) => void openStream(response).write(text);

  async function follow(listeners, options = {}) {
    const site = await startSite({ "/v1/sessions/k/stream": inTurn(...listeners) });
    const seen: string[] = [];
    const signal = new AbortController().signal;
    const onConnection = (lost) => seen.push(lost ? "lost" : "connected");
    let error;
    try {
      for await (const { type, data } of followSession(clientOf(site.url), {
        key: "k",
        signal,
        onConnection,
        ...options,
      }))
        seen.push(type === "assistant_delta" ? data.text : type);
    } catch (thrown) {
      error = thrown;
    }
    return { seen, error, resumedFrom: site.requests.map(({ headers }) => headers["last-event-id"]) };
  }

  it("resumes after the last whole event, skips unknown ones, and ends at a revoked token", async () => {
    const { seen, error, resumedFrom } = await follow(
      [
        sends(delta(1) + frame("novelty", {}, 2) + frame("ping", {}) + delta(3).slice(0, -1)),
        failure(503, "Draining"),
        sends(delta(3, "ü").replaceAll("\n", "\r\n")),
        failure(401, "Revoked"),
      ],
      { lastEventId: "0" },
    );
    assert.deepEqual(seen, ["connected", "1", "ping", "lost", "connected", "ü", "lost"]);
    assert.deepEqual(resumedFrom, ["0", "2", "2", "3"]);
    assert.equal(error.status, 401);
  });

  it("leaves a connection that has gone silent, before or after its headers", async () => {
    const replaced = sends(frame("executor_replaced", { wantsHandover: false }));
    // On a busy machine the watchdog may also cut a good attempt.
    const { seen, error } = await follow([() => {}, stalls(": nothing\n\n"), ...Array(9).fill(replaced)], {
      silenceMs: 200,
    });
    assert.deepEqual([seen, error], [["lost", "connected", "executor_replaced"], undefined]);
  });

  it("gives up on an event that is too large or malformed, a deleted session and a foreign workspace", async () => {
    const errorOf = async (listener) => (await follow([listener], { largestEvent: 1000 })).error;
    assert.equal((await errorOf(stalls(`data: ${"x".repeat(2000)}`))).code, "too_large");
    assert.match(
      (await errorOf(stalls(frame("turn_complete", { turnId: 7 })))).message,
      /"turn_complete" event/,
    );
    assert.equal((await errorOf(failure(404, "Gone", "session_not_found"))).code, "session_not_found");
    assert.equal((await errorOf(failure(403, "Not yours"))).message, "Not yours");
  });
});
