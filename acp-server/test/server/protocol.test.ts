import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { call, calls, contentOf, say, shell } from "../support/scripted-provider.ts";
import { startServer } from "../support/server.ts";
import { API_KEY, createWorld } from "../support/world.ts";

async function start(options = {}) {
  const world = await createWorld(options);
  const server = await startServer(world);
  const api = await server.signIn();
  return { world, server, api, provider: world.provider, key: await api.create() };
}

describe("the server's protocol, with an executor written from its tables", () => {
  it("runs a turn, and keeps its transcript and trace", async () => {
    const { api, key, provider } = await start();
    provider.reply(call("file_read", { path: "a.txt" }), say(["It says ", "hello."]));
    const executor = await api.attach(key);
    const watcher = await api.stream(key);
    const sent = await api.raw("POST", `/sessions/${key}/messages`, { text: "What is in a.txt?" });
    assert.equal(sent.status, 202);

    const intent = await executor.next("tool_intent");
    assert.deepEqual([intent.tool, intent.arguments], ["file_read", { path: "a.txt" }]);
    await api.result(key, executor.id, intent.intentId, "hello");
    assert.equal((await watcher.next("turn_complete")).stopReason, "end_turn");
    assert.equal(watcher.events[0].type, "hello");
    assert.equal(watcher.text(), "It says hello.");
    assert.deepEqual(watcher.all("tool_intent"), []);
    assert.doesNotMatch(JSON.stringify(watcher.events), new RegExp(executor.id));
    assert.deepEqual(provider.results(), ["hello"]);
    const tools = provider.requests[0].tools.map((tool) => tool.function.name);
    for (const name of ["file_read", "file_write", "shell_command"]) assert.ok(tools.includes(name), name);

    const { transcript, traces, status } = await api.get(`/sessions/${key}`);
    assert.equal(status, "idle");
    assert.deepEqual(
      transcript.map(({ role, text }) => [role, text]),
      [
        ["user", "What is in a.txt?"],
        ["assistant", ""],
        ["tool", "hello"],
        ["assistant", "It says hello."],
      ],
    );
    const [trace] = traces;
    assert.deepEqual(
      trace.steps.map((step) => step.tool ?? step.model),
      ["scripted", "file_read", "scripted"],
    );
    assert.deepEqual([traces.length, trace.outcome, trace.outputTokens], [1, "end_turn", 20]);
    const { sessions } = await api.get("/sessions");
    assert.deepEqual(
      sessions.map((session) => [session.key, session.title]),
      [[key, "What is in a.txt?"]],
    );
  });

  it("tells the model nothing of the server's machine, and uses an executor's own description", async () => {
    const { world, api, key, provider } = await start({ files: { "AGENTS.md": "SERVER-RULE" } });
    provider.reply(say("One."), say("Two."));
    const watcher = await api.stream(key);
    await api.send(key, "Read @AGENTS.md");
    await watcher.next("turn_complete");
    assert.doesNotMatch(provider.everything(), new RegExp(`SERVER-RULE|${world.base}`));

    const tools = [{ name: "greet", description: "Greets", parameters: { type: "object", properties: {} } }];
    await api.attach(key, {
      description: { root: "/laptop", tools, instructions: [{ source: "AGENTS.md", text: "LAPTOP-RULE" }] },
    });
    await api.send(key, "Again");
    await watcher.next("turn_complete");
    const { messages, tools: declared } = provider.requests[1];
    assert.match(messages.map(contentOf).join(), /\/laptop[^]*LAPTOP-RULE/);
    assert.deepEqual(
      declared.map((tool) => tool.function.name).filter((name) => /greet|file/.test(name)),
      ["greet"],
    );
  });

  it("queues messages, answers them in order, and takes a repeated one once", async () => {
    const { api, key, provider } = await start();
    provider.reply(shell("make"), say("First."), say("Second."));
    const executor = await api.attach(key);
    await api.send(key, "one", { turnId: "t1" });
    const { intentId } = await executor.next("tool_intent");
    for (const turnId of ["t2", "t2", "t1"]) await api.send(key, "two", { turnId });
    await api.result(key, executor.id, intentId, "no rule", "error");
    await executor.next("turn_complete", ({ turnId }) => turnId === "t2");
    assert.deepEqual(
      executor.all("turn_complete").map(({ turnId }) => turnId),
      ["t1", "t2"],
    );
    assert.equal(executor.text(), "First.Second.");
    assert.equal((await api.get(`/sessions/${key}`)).status, "idle");
  });

  it("holds a call until an executor attaches, and says so", async () => {
    const { api, key, provider } = await start();
    provider.reply(shell("make"), say("Made."));
    const watcher = await api.stream(key);
    await api.send(key, "Build it");
    await watcher.next("session_update", ({ update }) => update.title?.includes(`stemcode attach ${key}`));
    const executor = await api.attach(key, { description: { root: "/late" } });
    await api.result(key, executor.id, (await executor.next("tool_intent")).intentId, "ok");
    await watcher.next("turn_complete");
    assert.match(provider.requests[1].messages.map(contentOf).join(), /\/late/);
  });

  it("resumes a dropped stream, and sends an unanswered intent again but no answered one", async () => {
    const { api, key, provider } = await start();
    provider.reply({ text: "Looking.", ...shell("one") }, shell("two"), say("Done."));
    const first = await api.attach(key);
    await api.send(key, "Go");
    await api.result(key, first.id, (await first.next("tool_intent")).intentId, "1");
    const lost = await first.next("tool_intent");
    await first.close();

    const resumed = await api.stream(key, { executor: first.id, lastEventId: first.lastId() });
    assert.deepEqual(await resumed.next("tool_intent"), lost);
    const fresh = await api.stream(key, { executor: first.id });
    assert.deepEqual(await fresh.next("tool_intent"), lost);
    await api.result(key, first.id, lost.intentId, "2");
    await Promise.all([resumed.next("turn_complete"), fresh.next("turn_complete")]);
    assert.equal(first.text() + resumed.text(), "Looking.Done.");
    assert.equal(fresh.text(), "Looking.Done.");
    assert.deepEqual(
      [resumed, fresh].map((stream) => stream.all("tool_intent").length),
      [1, 1],
    );
    assert.deepEqual(provider.results(), ["1", "2"]);
  });

  it("takes the first of two results", async () => {
    const { api, key, provider } = await start();
    provider.reply(shell("make"), say("Done."));
    const executor = await api.attach(key);
    await api.send(key, "Go");
    const { intentId } = await executor.next("tool_intent");
    assert.deepEqual(await api.result(key, executor.id, intentId, "first"), { recorded: true });
    assert.deepEqual(await api.result(key, executor.id, intentId, "second"), { recorded: false });
    await executor.next("turn_complete");
    assert.deepEqual(await api.result(key, executor.id, intentId, "third"), { recorded: false });
    assert.deepEqual(provider.results(), ["first"]);
  });

  it("records a replaced executor's intent as unknown, and gives it to nobody else", async () => {
    const { api, key, provider } = await start();
    provider.reply(shell("deploy"), shell("check"), say("Checked."));
    const old = await api.attach(key);
    await api.send(key, "Go");
    const { intentId } = await old.next("tool_intent");
    const current = await api.attach(key);
    await old.next("executor_replaced");
    await old.ended;

    const late = await api.raw("POST", `/sessions/${key}/results`, {
      executorId: old.id,
      intentId,
      status: "ok",
      output: "x",
    });
    assert.equal(late.status, 409);
    assert.equal((await api.raw("GET", `/sessions/${key}/stream?executor=${old.id}`)).status, 409);
    await api.result(key, current.id, (await current.next("tool_intent")).intentId, "fine");
    await current.next("turn_complete");
    assert.deepEqual(
      current.all("tool_intent").map((intent) => intent.arguments.command),
      ["check"],
    );
    assert.match(provider.results()[0], /outcome is unknown/);
  });

  it("cancels a running turn and a queued one, and keeps both messages", async () => {
    const { api, key, provider } = await start();
    provider.reply(
      calls(["shell_command", { command: "slow" }], ["shell_command", { command: "next" }]),
      say("Here."),
    );
    const executor = await api.attach(key);
    await api.send(key, "Go");
    await executor.next("tool_intent");
    await api.post(`/sessions/${key}/cancel`, { turnId: await api.send(key, "Never mind") });
    assert.equal((await api.raw("POST", `/sessions/${key}/cancel`)).status, 200);
    await api.send(key, "Still there?");
    for (const stopReason of ["cancelled", "cancelled", "end_turn"])
      assert.equal((await executor.next("turn_complete")).stopReason, stopReason);
    assert.equal(executor.all("tool_intent").length, 1);
    assert.match(provider.results().join("\n"), /unknown[^]*Not run/);
    const { transcript } = await api.get(`/sessions/${key}`);
    assert.deepEqual(
      transcript.filter(({ role }) => role === "user").map(({ text }) => text),
      ["Go", "Never mind", "Still there?"],
    );
  });

  it("reports a provider's failure without its key, and goes on", async () => {
    const { server, api, key, provider } = await start();
    provider.reply({ status: 401, body: { error: { message: `Bad key ${API_KEY}` } } }, say("Better."));
    const watcher = await api.stream(key);
    await api.send(key, "Hello");
    assert.equal((await watcher.next("turn_error")).code, "provider_auth");
    await api.send(key, "Again");
    await watcher.next("turn_complete");
    const session = await api.get(`/sessions/${key}`);
    assert.deepEqual(
      session.traces.map(({ outcome }) => outcome),
      ["error", "end_turn"],
    );
    assert.doesNotMatch(JSON.stringify([watcher.events, session, server.logs]), new RegExp(API_KEY));
  });

  it("masks a secret in a message before it is stored or shown", async () => {
    const { api, key, provider } = await start();
    const secret = `ghp_${"a1B2c3".repeat(6)}`;
    provider.reply(say("Seen."));
    const watcher = await api.stream(key);
    await api.send(key, `Use ${secret}`);
    await watcher.next("turn_complete");
    assert.doesNotMatch(
      JSON.stringify([watcher.events, provider.requests, await api.get(`/sessions/${key}`)]),
      new RegExp(secret),
    );
  });

  it("puts a question to the watchers of an interactive message only", async () => {
    const { api, key, provider } = await start();
    const question = call("ask_question", { question: "Which colour?", options: ["Red", "Blue"] });
    provider.reply(question, say("Nobody."), question, say("Blue it is."));
    const watcher = await api.stream(key);
    await api.send(key, "Paint");
    await watcher.next("turn_complete");
    assert.deepEqual(watcher.all("ask"), []);

    await api.send(key, "Paint", { interactive: true });
    const { askId } = await watcher.next("ask");
    const latecomer = await api.stream(key, { lastEventId: watcher.lastId() });
    assert.equal((await latecomer.next("ask")).askId, askId);
    assert.deepEqual(await api.post(`/sessions/${key}/answers`, { askId, values: ["Blue"] }), {
      recorded: true,
    });
    assert.deepEqual(await api.post(`/sessions/${key}/answers`, { askId, values: ["Red"] }), {
      recorded: false,
    });
    await latecomer.next("ask_closed");
    await watcher.next("turn_complete");
    assert.match(provider.results().at(-1)!, /Blue/);
  });

  it("holds a read-only profile itself, since a plain executor cannot", async () => {
    const { api, key, provider } = await start();
    provider.reply(call("file_write", { path: "a", content: "b" }), say("Cannot."));
    const executor = await api.attach(key);
    await api.post(`/sessions/${key}/requests`, { method: "session/set_mode", params: { modeId: "review" } });
    await api.send(key, "Write");
    await executor.next("turn_complete");
    assert.deepEqual(executor.all("tool_intent"), []);
    assert.match(provider.results()[0], /review profile can only read|no tool "file_write"/);
    assert.equal((await api.get(`/sessions/${key}/replay`)).opened.modes.currentModeId, "review");
  });

  it("lets no command show or change the server's own settings", async () => {
    const { world, server, api, key } = await start();
    const settings = '{ "Application": {} }';
    world.write("agent-profile.json", settings, server.home);
    const watcher = await api.stream(key);
    const run = async (text) => {
      const seen = watcher.text().length;
      await api.send(key, text);
      return { ...(await watcher.next("turn_complete")).meta, text: watcher.text().slice(seen) };
    };
    for (const command of [
      "/onboard",
      "/provider forget openai",
      "/config",
      "/settings",
      "/budget off",
      "/doctor",
      "/import x",
      "/fork",
      "/clone",
    ])
      assert.match((await run(command)).failure, /does not work in a server's session/, command);
    assert.match((await run("!id")).failure, /stemcode attach/);
    assert.doesNotMatch((await run("/help")).text, /onboard/);
    assert.equal((await run("/reasoning high")).failure, undefined);
    assert.equal((await run("/use other")).failure, undefined);
    assert.doesNotMatch((await run("/reload")).text + (await run("/session")).text, new RegExp(world.base));
    assert.equal(readFileSync(join(server.home, "agent-profile.json"), "utf8"), settings);
    const modelOf = async (session) =>
      (await api.get(`/sessions/${session}/replay`)).opened.configOptions[1].currentValue;
    assert.deepEqual([await modelOf(key), await modelOf(await api.create())], ["other", "scripted"]);
  });

  it("joins a replay to the stream with nothing missing or repeated", async () => {
    const { api, key, provider } = await start();
    provider.reply(say("Earlier."), { text: "Now.", ...shell("make") }, say("Later."));
    const executor = await api.attach(key);
    await api.send(key, "One");
    await api.send(key, "Two");
    const { intentId } = await executor.next("tool_intent");
    const { updates, lastEventId } = await api.get(`/sessions/${key}/replay`);
    const watcher = await api.stream(key, { lastEventId });
    await api.result(key, executor.id, intentId, "ok");
    await watcher.next("turn_complete");
    assert.deepEqual(
      updates.flatMap(({ content }) => content?.text ?? []),
      ["One", "Earlier."],
    );
    assert.deepEqual(
      watcher.all("turn_started").map(({ prompt }) => prompt[0].text),
      ["Two"],
    );
    assert.equal(watcher.text(), "Now.Later.");
  });

  it("holds a message until a commit has ended, and a cancel ends both", async () => {
    const { api, key, provider } = await start();
    const executor = await api.attach(key, { methods: ["planCommit"] });
    const commit = () =>
      api.raw("POST", `/sessions/${key}/requests`, { method: "_stemcode/commit", params: {} });
    const answer = async ({ intentId }) =>
      api.post(`/sessions/${key}/results`, {
        executorId: executor.id,
        intentId,
        status: "ok",
        result: { type: "nothing" },
      });
    provider.reply(say("After."));
    const first = commit();
    const asked = await executor.next("executor_request");
    await api.send(key, "One");
    await executor.next("turn_started");
    await api.get(`/sessions/${key}/replay`);
    await answer(asked);
    assert.equal((await executor.next("turn_complete")).stopReason, "end_turn");
    assert.equal((await first).status, 200);

    const second = commit();
    await executor.next("executor_request");
    await api.send(key, "Two");
    await executor.next("turn_started");
    await api.post(`/sessions/${key}/cancel`);
    await answer(await executor.next("intent_cancelled"));
    assert.equal((await executor.next("turn_complete")).stopReason, "cancelled");
    await second;
  });

  it("keeps what is large or absurd from spoiling a session", async () => {
    const { server, api, key, provider } = await start();
    const long = "x".repeat(100_000);
    const attach = await api.raw("POST", `/sessions/${key}/attach`, { description: { root: long } });
    assert.equal(attach.status, 400);
    provider.reply(shell("make"), say("Made."));
    const executor = await api.attach(key, { methods: [long] });
    await api.send(key, "Go");
    const { intentId } = await executor.next("tool_intent");
    const turnId = await api.send(key, `/nothing ghp_${"a1B2c3".repeat(6)} ${long}`);
    // The state is written whole at every change.
    const commits = readFileSync(join(server.home, "server/sessions", key, "commits.jsonl"), "utf8");
    assert.ok(JSON.stringify(JSON.parse(commits.trim().split("\n").at(-1)!).session).length < 5000);
    const approvals = [{ title: "make", answer: "once", durationMs: 1e300 }];
    await api.post(`/sessions/${key}/results`, {
      executorId: executor.id,
      intentId,
      status: "ok",
      approvals,
    });
    await executor.next("turn_complete", (data) => data.turnId === turnId);
    assert.equal((await api.get(`/sessions/${key}`)).traces.length, 2);
  });

  it("deletes a session only when it is idle, and ends its streams", async () => {
    const { api, key, provider } = await start();
    provider.reply(shell("make"));
    const executor = await api.attach(key);
    assert.equal((await api.raw("HEAD", `/sessions/${key}/stream`)).status, 200);
    await api.send(key, "Go");
    await executor.next("tool_intent");
    assert.equal((await api.raw("DELETE", `/sessions/${key}`)).status, 409);
    await api.post(`/sessions/${key}/cancel`);
    await executor.next("turn_complete");
    assert.equal((await api.raw("DELETE", `/sessions/${key}`)).status, 200);
    await executor.ended;
    assert.equal((await api.raw("GET", `/sessions/${key}`)).status, 404);
    assert.deepEqual((await api.get("/sessions")).sessions, []);
  });
});
