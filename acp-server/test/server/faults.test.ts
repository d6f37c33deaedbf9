import assert from "node:assert/strict";
import { once } from "node:events";
import { get } from "node:http";
import { text } from "node:stream/consumers";
import { afterTest } from "../support/cleanup.ts";
import { createDatabase } from "../support/postgres.ts";
import { call, calls, say, shell } from "../support/scripted-provider.ts";
import { type Api, startServer } from "../support/server.ts";
import { eventually } from "../support/wait.ts";
import { createWorld } from "../support/world.ts";

const said = async (api: Api, key: string) =>
  (await api.get(`/sessions/${key}`)).transcript.flatMap(({ text }) => text || []);

/** A reply that the test releases. */
function held(step) {
  let release!: () => void;
  const released = new Promise<void>((resolve) => (release = resolve));
  return { release, reply: () => released.then(() => step) };
}

for (const store of ["files", "PostgreSQL"]) {
  describe(`a server's turn on ${store}`, () => {
    /** `successor` is a second replica where there can be one, and otherwise the same server started again. */
    async function start(test, args: string[] = []) {
      const world = await createWorld();
      const database = store === "files" ? undefined : (await createDatabase(test)).url;
      const [server, peer] = await Promise.all([
        startServer(world, { database, args }),
        database ? startServer(world, { database }) : undefined,
      ]);
      const api = await server.signIn();
      const successor = async () => api.at(peer ?? (await startServer(world)));
      return { server, api, successor, provider: world.provider, key: await api.create() };
    }

    it("survives a kill while the model speaks, with the messages that were queued", async function () {
      const { server, api, successor, provider, key } = await start(this);
      provider.reply({ text: "Half a", fault: "hang" }, say("Whole."), say("Second."));
      const watcher = await api.stream(key);
      await api.send(key, "One");
      await watcher.next("assistant_delta");
      const last = await api.send(key, "Two");
      await server.kill();

      const next = await successor();
      const resumed = await next.stream(key, { lastEventId: watcher.lastId() });
      await resumed.next("turn_complete", ({ turnId }) => turnId === last);
      assert.deepEqual(await said(next, key), ["One", "Whole.", "Two", "Second."]);
      assert.equal(resumed.text(), "Whole.Second.");
      assert.deepEqual(provider.requests[1], provider.requests[0]);
    });

    it("survives a kill while a command runs, which is neither lost nor asked for again", async function () {
      const { server, api, successor, provider, key } = await start(this);
      provider.reply(
        calls(
          ...["one", "two", "three"].map((command) => ["shell_command", { command }] as [string, object]),
        ),
        say("Done."),
      );
      const executor = await api.attach(key);
      await api.send(key, "Go");
      await api.result(key, executor.id, (await executor.next("tool_intent")).intentId, "1");
      const running = await executor.next("tool_intent");
      await server.kill();

      const next = await successor();
      await next.result(key, executor.id, running.intentId, "2");
      const resumed = await next.stream(key, { executor: executor.id, lastEventId: executor.lastId() });
      await next.result(key, executor.id, (await resumed.next("tool_intent")).intentId, "3");
      await resumed.next("turn_complete");
      assert.deepEqual(
        resumed.all("tool_intent").map((intent) => intent.arguments.command),
        ["three"],
      );
      assert.deepEqual(provider.results(), ["1", "2", "3"]);
    });

    it("does not start a subagent again that may have changed files", async function () {
      const { server, api, successor, provider, key } = await start(this);
      provider.reply(
        call("agent_delegate", { agent: "general", task: "Migrate" }),
        shell("migrate"),
        say("Unsure."),
      );
      const executor = await api.attach(key);
      await api.send(key, "Go");
      await executor.next("tool_intent");
      await server.kill();
      const next = await successor();
      await (await next.stream(key, { lastEventId: executor.lastId() })).next("turn_complete");
      assert.match(provider.results()[0], /outcome is unknown/);

      provider.reply(shell("status"));
      const resumed = await next.stream(key, { executor: executor.id });
      await next.send(key, "Check");
      assert.equal((await resumed.next("tool_intent")).arguments.command, "status");
    });

    it("finishes its request to the model on SIGTERM, and leaves the rest to the next owner", async function () {
      const { server, api, successor, provider, key } = await start(this);
      const { reply, release } = held(shell("make"));
      provider.reply(reply, say("Made."));
      const executor = await api.attach(key);
      await api.send(key, "Go");
      await provider.untilRequests(1);
      const exited = server.kill("SIGTERM");
      await server.untilLog("draining");
      assert.equal((await fetch(`${server.url}/healthz`)).status, 503);
      assert.equal((await api.raw("POST", `/sessions/${key}/messages`, { text: "More" })).status, 503);
      release();
      assert.equal(await exited, 0);
      await executor.ended;

      const next = await successor();
      const resumed = await next.stream(key, { executor: executor.id, lastEventId: executor.lastId() });
      await next.result(key, executor.id, (await resumed.next("tool_intent")).intentId, "ok");
      await resumed.next("turn_complete");
      assert.deepEqual(await said(next, key), ["Go", "ok", "Made."]);
    });

    it("gives up a silent model at the drain's deadline, without cancelling the turn", async function () {
      const { server, api, successor, provider, key } = await start(this, ["--drain-timeout", "0"]);
      provider.reply({ fault: "hang" }, say("Again."));
      await api.send(key, "Go");
      await provider.untilRequests(1);
      assert.equal(await server.kill("SIGTERM"), 0);
      const next = await successor();
      assert.equal(
        (await (await next.stream(key, { lastEventId: "0" })).next("turn_complete")).stopReason,
        "end_turn",
      );
      assert.deepEqual(await said(next, key), ["Go", "Again."]);
    });

    it("is not held up by a reader that has stalled, which then misses nothing", async function () {
      const { api, provider, key } = await start(this);
      const headers = { authorization: `Bearer ${api.token}`, "x-business-profile-id": api.workspace };
      const request = get(`${api.url}/v1/sessions/${key}/stream`, { headers });
      afterTest(() => request.destroy());
      const [stalled] = await once(request, "response");
      // More than the sockets between the two can hold.
      const pieces = Array.from({ length: 120 }, (_, index) => `${index} `.padEnd(100_000, "word "));
      provider.reply(say(pieces));
      const watcher = await api.stream(key);
      await api.send(key, "Talk");
      await watcher.next("turn_complete");
      let received = "";
      for await (const chunk of stalled.setEncoding("utf8"))
        if ((received += chunk).slice(-2000).includes("event: turn_complete")) break;
      const deltas = received.matchAll(/^event: assistant_delta\ndata: (.*)\n\n/gm);
      assert.ok([...deltas].map(([, json]) => JSON.parse(json).text).join("") === pieces.join(""));
    });
  });
}

describe("replicas on PostgreSQL", () => {
  async function start(test) {
    const world = await createWorld();
    const database = await createDatabase(test);
    const servers = await Promise.all(
      ["a", "b"].map((home) => startServer(world, { database: database.url, home })),
    );
    const a = await servers[0].signIn();
    return { database, servers, a, b: a.at(servers[1]), provider: world.provider, key: await a.create() };
  }

  it("serve any request of a turn that another owns", async function () {
    const { servers, a, b, provider, key } = await start(this);
    provider.reply(shell("one"), shell("two"), say("Second."));
    const executor = await b.attach(key);
    await a.send(key, "Go");
    await b.result(key, executor.id, (await executor.next("tool_intent")).intentId, "x".repeat(50_000));
    await executor.next("tool_intent");
    const { result } = await b.post(`/sessions/${key}/requests`, { method: "_stemcode/model", params: {} });
    assert.equal(result.id, "scripted");
    await b.send(key, "Then this");
    await b.post(`/sessions/${key}/cancel`);
    assert.equal((await executor.next("turn_complete")).stopReason, "cancelled");
    assert.equal((await executor.next("turn_complete")).stopReason, "end_turn");
    const started = servers.map(({ logs }) => logs.filter(({ event }) => event === "turn_started").length);
    assert.deepEqual(started, [2, 0]);
  });

  it("answer messages that reach both at once one at a time, each once", async function () {
    const { a, b, provider, key } = await start(this);
    const ids = Array.from({ length: 10 }, (_, index) => `m${index}`);
    provider.reply(...ids.map(() => say("Yes.")));
    const watcher = await a.stream(key);
    await Promise.all(ids.flatMap((turnId) => [a, b].map((api) => api.send(key, turnId, { turnId }))));
    for (const _ of ids) await watcher.next("turn_complete");
    const order = watcher.all("message_queued").map(({ turnId }) => turnId);
    assert.deepEqual([order.length, new Set(order)], [ids.length, new Set(ids)]);
    assert.deepEqual(
      await said(b, key),
      order.flatMap((turnId) => [turnId, "Yes."]),
    );
  });

  it("carry a turn through a crash of the database", async function () {
    const { database, servers, a, b, provider, key } = await start(this);
    provider.reply(shell("deploy"), say("Deployed."), say("Second."));
    const executor = await b.attach(key);
    await a.send(key, "Go");
    const last = await a.send(key, "Then this");
    const { intentId } = await executor.next("tool_intent");
    await database.stop("immediate");
    const result = { executorId: executor.id, intentId, status: "ok", output: "ok" };
    const refused = await b.raw("POST", `/sessions/${key}/results`, result);
    assert.equal(refused.status, 503);
    assert.doesNotMatch(await text(refused.body!), /127\.0\.0\.1|horse/);
    assert.equal((await fetch(`${servers[0].url}/healthz`)).status, 503);

    await database.start();
    await eventually(async () => (await b.raw("POST", `/sessions/${key}/results`, result)).ok);
    await eventually(async () => (await fetch(`${servers[0].url}/healthz`)).ok);
    const resumed = await a.stream(key, { executor: executor.id, lastEventId: executor.lastId() });
    await resumed.next("turn_complete", ({ turnId }) => turnId === last);
    assert.deepEqual(await said(a, key), ["Go", "ok", "Deployed.", "Then this", "Second."]);
    assert.deepEqual(resumed.all("tool_intent"), []);
  });
});
