// What a dead process leaves behind: intents that nobody waits for, and streams that nobody holds.
import assert from "node:assert/strict";
import { createDatabase } from "../support/postgres.ts";
import { need } from "../support/programs.ts";
import { call, say, shell } from "../support/scripted-provider.ts";
import { startServer } from "../support/server.ts";
import { createWorld } from "../support/world.ts";

async function start() {
  const world = await createWorld();
  let server = await startServer(world);
  const api = await server.signIn();
  const restart = async () => {
    await server.kill();
    server = await startServer(world, { port: server.port });
  };
  return { world, api, restart, provider: world.provider, key: await api.create() };
}

async function startReplicas(test) {
  const world = await createWorld();
  const database = await createDatabase(test);
  const servers = await Promise.all([1, 2].map(() => startServer(world, { database: database.url })));
  const a = await servers[0].signIn();
  return { database, servers, a, b: a.at(servers[1]), provider: world.provider, key: await a.create() };
}

const isAbsent = ({ session }) => session.executor?.connected === false;

describe("an executor's connection", () => {
  it("is not believed after the server and the executor both died, so the turn can go to the cloud", async function () {
    need(this, "bwrap", "apt-get install bubblewrap");
    const { api, key, provider, restart } = await start();
    provider.reply(shell("deploy"), shell("echo in-$((1+1))"), say("Done."));
    const executor = await api.attach(key);
    await api.send(key, "Go");
    await executor.next("tool_intent");
    await restart();
    await api.post(`/sessions/${key}/execution`, { mode: "cloud" });
    await (await api.stream(key, { lastEventId: "0" })).next("turn_complete");
    assert.match(provider.results().join("\n"), /outcome is unknown[^]*in-2/);
  });

  it("is not believed after the replica that held it died under another's turn", async function () {
    const { servers, a, b, provider, key } = await startReplicas(this);
    provider.reply(shell("deploy"));
    const executor = await b.attach(key);
    const watcher = await a.stream(key);
    await a.send(key, "Go");
    await executor.next("tool_intent");
    await servers[1].kill();
    await watcher.next("session_changed", isAbsent);
    await watcher.next("session_update", ({ update }) => update.title?.includes("stemcode attach"));
  });

  it("lasts while any of its streams is open", async () => {
    const { api, key, provider } = await start();
    provider.reply(shell("make"));
    const executor = await api.attach(key);
    await (await api.stream(key, { executor: executor.id })).close();
    await executor.next("session_changed", isAbsent);
    await api.send(key, "Go");
    assert.equal((await executor.next("tool_intent")).arguments.command, "make");
  });
});

describe("an intent whose owner has gone", () => {
  it("is cancelled at the executor when its subagent is given up", async () => {
    const { api, key, provider, restart } = await start();
    provider.reply(call("agent_delegate", { agent: "general", task: "Migrate" }), shell("migrate"));
    provider.reply({ fault: "hang" });
    const executor = await api.attach(key);
    await api.send(key, "Go");
    const { intentId } = await executor.next("tool_intent");
    await restart();
    await provider.untilRequests(3);
    const resumed = await api.stream(key, { executor: executor.id, lastEventId: executor.lastId() });
    await api.post(`/sessions/${key}/cancel`);
    await resumed.next("turn_complete");
    assert.deepEqual([resumed.all("tool_intent"), resumed.all("intent_cancelled")], [[], [{ intentId }]]);
  });

  for (const [text, type] of [
    ["Go", "tool_intent"],
    ["!deploy", "executor_request"],
  ])
    it(`is cancelled at the executor when "${text}" was cancelled between owners`, async () => {
      const world = await createWorld();
      const server = await startServer(world);
      const api = await server.signIn();
      const [key, other] = [await api.create(), await api.create()];
      if (type === "tool_intent") world.provider.reply(shell("deploy"));
      const executor = await api.attach(key, { methods: ["runCommand"] });
      await api.send(key, text);
      const { intentId } = await executor.next(type);
      // This keeps the server draining after it has let go of the first session.
      const requests = world.provider.requests.length;
      world.provider.reply({ fault: "hang" }, say("Again."));
      await api.send(other, "Think");
      await world.provider.untilRequests(requests + 1);
      void server.kill("SIGTERM");
      await server.untilLog("draining");
      await api.post(`/sessions/${key}/cancel`);
      await server.kill();

      await startServer(world, { port: server.port });
      await (await api.stream(key, { lastEventId: "0" })).next("turn_complete");
      await world.provider.untilRequests(requests + 2);
      const resumed = await api.stream(key, { executor: executor.id, lastEventId: executor.lastId() });
      await resumed.next("turn_complete");
      assert.deepEqual([resumed.all(type), resumed.all("intent_cancelled")], [[], [{ intentId }]]);
    });

  it("is not sent to the next executor if its unknown outcome could not be logged", async function () {
    const { database, a, provider, key } = await startReplicas(this);
    await database.query(`CREATE SEQUENCE tries;
      CREATE FUNCTION fail_once() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF nextval('tries') = 1 THEN RAISE 'the disk is full'; END IF; RETURN NEW; END $$;
      CREATE TRIGGER fail_once BEFORE INSERT ON stemcode.entries FOR EACH ROW
        WHEN (NEW.body LIKE '%outcome is unknown%') EXECUTE FUNCTION fail_once()`);
    provider.reply(shell("deploy"), shell("check"));
    const old = await a.attach(key);
    await a.send(key, "Go");
    await old.next("tool_intent");
    const current = await a.attach(key);
    assert.equal((await current.next("tool_intent")).arguments.command, "check");
    assert.match(provider.results()[0], /outcome is unknown/);
  });
});

describe("a turn that is taken over", () => {
  it("does not give an @agent's task to the main agent, nor start one again that can edit", async () => {
    const { api, key, provider, restart } = await start();
    provider.reply({ fault: "hang" }, say("Found."), shell("migrate"), say("Noted."));
    await api.send(key, "@explore where is it?");
    await provider.untilRequests(1);
    await restart();
    const executor = await api.attach(key);
    await provider.untilRequests(2);
    assert.deepEqual(provider.requests[1].tools, provider.requests[0].tools);

    const turnId = await api.send(key, "@general migrate");
    await executor.next("tool_intent");
    await restart();
    const watcher = await api.stream(key, { lastEventId: "0" });
    const { meta } = await watcher.next("turn_complete", (data) => data.turnId === turnId);
    assert.match(meta.failure, /outcome is unknown/);
    await api.send(key, "And?");
    await watcher.next("turn_complete", () => watcher.text().endsWith("Noted."));
    assert.match(JSON.stringify(provider.requests.at(-1).messages), /outcome is unknown/);
  });

  it("does not wait for a draining replica to exit", async function () {
    const { servers, a, b, provider, key } = await startReplicas(this);
    provider.reply(shell("make"), { fault: "hang" }, say("Made."));
    const executor = await b.attach(key);
    await a.send(key, "Go");
    const { intentId } = await executor.next("tool_intent");
    await a.send(await a.create(), "Think");
    await provider.untilRequests(2);
    void servers[0].kill("SIGTERM");
    await servers[0].untilLog("session_released");
    await b.result(key, executor.id, intentId, "ok");
    await executor.next("turn_complete");
    assert.equal((await fetch(`${servers[0].url}/healthz`)).status, 503);
  });
});
