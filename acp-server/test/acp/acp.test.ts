import assert from "node:assert/strict";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { findFault } from "../support/acp-schema.ts";
import { call, contentOf, edit, say } from "../support/scripted-provider.ts";
import { createWorld } from "../support/world.ts";

const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const initialize = (editor, clientCapabilities = {}) =>
  editor.request("initialize", { protocolVersion: 1, clientCapabilities });

describe("the ACP agent", () => {
  it("is checked by a schema that can fail", () => {
    const update = { sessionUpdate: "tool_call", toolCallId: "1" };
    assert.match(
      findFault({ jsonrpc: "2.0", method: "session/update", params: { sessionId: "s", update } })!,
      /title/,
    );
  });

  it("answers a later protocol version with 1, and exits cleanly at the end of input", async () => {
    const editor = await (await createWorld()).connect({ bare: true });
    const { protocolVersion, authMethods } = await editor.request("initialize", { protocolVersion: 7 });
    assert.deepEqual([protocolVersion, authMethods], [1, []]);
    await assert.rejects(editor.request("authenticate", { methodId: "token", token: "x" }), { code: -32602 });
    assert.equal(await editor.quit(), 0);
  });

  it("streams thoughts, the plan, a diff to approve, the title and usage, and replays them", async () => {
    const world = await createWorld({ files: { "a.txt": "one\n" } });
    const plan = call("update_plan", { plan: [{ step: "Edit", status: "in_progress" }] });
    world.provider.reply({ thought: "Hmm", ...plan }, edit("a.txt", "one", "two"), say(["Do", "ne."]));
    const editor = await world.connect({ capabilities: { session: { notices: {} } } });
    await editor.prompt("Change it");
    const diff = { type: "diff", path: world.path("a.txt"), oldText: "one\n", newText: "two\n" };
    const { toolCall, options } = editor.approvals[0];
    assert.deepEqual(
      [toolCall.kind, toolCall.content, toolCall.locations[0].path],
      ["edit", [diff], diff.path],
    );
    assert.deepEqual(
      options.map(({ kind }) => kind),
      ["allow_once", "allow_always", "reject_once", "allow_always", "allow_always"],
    );
    assert.ok(editor.of("usage_update").at(-1).used > 0);
    const { availableCommands } = await editor.until(() => editor.of("available_commands_update")[0]);
    assert.ok(availableCommands.some(({ name }) => name === "help"));
    assert.ok(editor.received.every(({ method = "" }) => !method.startsWith("_")));
    await editor.quit();

    const later = await world.connect();
    await later.load(editor.sessionId);
    for (const client of [editor, later]) {
      const said = (kind) =>
        client
          .of(kind)
          .map(({ content }) => content.text)
          .join("");
      assert.deepEqual([said("agent_thought_chunk"), said("agent_message_chunk")], ["Hmm", "Done."]);
      assert.deepEqual(client.of("plan")[0].entries, [
        { content: "Edit", status: "in_progress", priority: "medium" },
      ]);
      assert.equal(client.of("session_info_update").find(({ title }) => title)?.title, "Change it");
      assert.deepEqual(client.of("tool_call_update").at(-1).content, [diff]);
    }
    assert.equal(later.of("user_message_chunk")[0].content.text, "Change it");
  });

  it("loads a session that was killed before any prompt", async () => {
    const world = await createWorld();
    const first = await world.connect();
    await first.kill();
    const second = await world.connect();
    assert.equal((await second.load(first.sessionId)).modes.currentModeId, "build");
  });

  it("runs sessions side by side, and lists, closes, resumes and deletes them", async () => {
    const world = await createWorld();
    const editor = await world.connect();
    const first = editor.sessionId;
    world.provider.reply({ fault: "hang" }, say("2"), say("3"));
    const waiting = editor.prompt("one");
    await world.provider.untilRequests(1);
    const queued = editor.prompt("behind it");
    const { sessionId: second } = await editor.newSession();
    await editor.prompt("two");
    await editor.request("session/close", { sessionId: first });
    assert.deepEqual([(await waiting).stopReason, (await queued).stopReason], ["cancelled", "cancelled"]);
    assert.doesNotMatch(JSON.stringify(world.provider.requests), /behind it/);

    const titles = async (cwd = world.root) =>
      (await editor.request("session/list", { cwd })).sessions.map(({ title }) => title).sort();
    assert.deepEqual([await titles(), await titles(world.base)], [["one", "two"], []]);
    editor.sessionId = first;
    await assert.rejects(editor.prompt("closed"), {
      code: -32002,
      data: { code: "session_not_found", sessionId: first },
    });
    await editor.send("session/resume", { cwd: world.root });
    assert.deepEqual([(await editor.prompt("three")).text, editor.of("user_message_chunk")], ["3", []]);
    await editor.request("session/delete", { sessionId: second });
    assert.deepEqual(await titles(), ["one"]);
    await assert.rejects(editor.load(second), { code: -32002 });
  });

  it("offers a second writer a fork", async () => {
    const world = await createWorld();
    world.provider.reply(say("1"), say("2"));
    const [first, second] = [await world.connect(), await world.connect()];
    await first.prompt("one");
    await assert.rejects(second.load(first.sessionId), { data: { code: "session_locked" }, message: /fork/ });
    second.sessionId = (
      await second.load(first.sessionId, { _meta: { stemcode: { fork: true } } })
    )._meta.stemcode.sessionId;
    await second.prompt("two");
    assert.notEqual(second.sessionId, first.sessionId);
    assert.deepEqual(world.provider.requests[1].messages.slice(2).map(contentOf), ["1", "two"]);
  });

  it("sets the model and reasoning for the session, and keeps them", async () => {
    const world = await createWorld();
    const editor = await world.connect();
    await editor.send("session/set_config_option", { configId: "model", value: "other" });
    await editor.send("session/set_config_option", { configId: "reasoning", value: "low" });
    const { configOptions } = await editor.send("session/set_config_option", {
      configId: "mode",
      value: "review",
    });
    assert.deepEqual(
      configOptions.map(({ currentValue }) => currentValue),
      ["review", "other", "default", "low", "ask"],
    );
    await assert.rejects(editor.send("session/set_config_option", { configId: "reasoning", value: "huge" }), {
      code: -32602,
    });
    await editor.quit();
    world.provider.reply(say("ok"));
    const { session } = (await world.json(["--session", editor.sessionId, "go"])).result;
    const { model, reasoning_effort } = world.provider.requests[0];
    assert.deepEqual([session.profile, model, reasoning_effort], ["review", "other", "low"]);
  });

  it("takes images, links and embedded resources", async () => {
    const world = await createWorld({ files: { "a b.txt": "alpha\n" } });
    world.provider.reply(say("ok"));
    const editor = await world.connect();
    await editor.prompt([
      { type: "text", text: "Look" },
      { type: "image", mimeType: "image/png", data: PIXEL },
      { type: "resource_link", name: "a", uri: pathToFileURL(world.path("a b.txt")).href },
      { type: "resource", resource: { uri: `${pathToFileURL(world.path("b.txt")).href}#L2`, text: "beta" } },
    ]);
    const message = world.provider.requests[0].messages[1];
    assert.ok(message.content.some((part) => part.image_url?.url === `data:image/png;base64,${PIXEL}`));
    assert.match(contentOf(message), /name="b.txt#L2">\nbeta[^]*name="a b.txt">\n.*alpha/);
  });

  it("reads an additional directory freely, in that session only", async () => {
    const world = await createWorld();
    world.write("library/a.txt", "alpha", world.base);
    const read = call("file_read", { path: join(world.base, "library/a.txt") });
    world.provider.reply(read, say("ok"), read, say("ok"));
    const editor = await world.connect();
    await editor.newSession({ additionalDirectories: [join(world.base, "library")] });
    await editor.prompt("go");
    assert.equal(editor.approvals.length, 0);
    await editor.newSession();
    await editor.prompt("go");
    assert.equal(editor.approvals.length, 1);
  });

  it("asks questions by form, else by permission options, else in the reply", async () => {
    const world = await createWorld();
    const question = call("ask_question", {
      question: "Which?",
      options: ["Red", "Blue"],
      multiSelect: true,
    });
    for (const [options, step, expected] of [
      [{ answer: () => ["Red", "Blue"] }, question, /answered: Red, Blue$/],
      [{ capabilities: {}, approve: (request) => request.options[1].optionId }, question, /answered: Blue$/],
      [{ capabilities: {} }, call("ask_question", { question: "Why?" }), /put the question in your reply/],
    ] as const) {
      world.provider.reply(step, say("ok"));
      await (await world.connect(options)).prompt("go");
      assert.match(world.provider.results()[0], expected);
    }
  });

  it("needs the token, in any of its places, before any session call", async () => {
    const world = await createWorld({ env: { STEMCODE_ACP_AUTH_TOKEN: "open-sesame" } });
    for (const params of [{ token: "open-sesame" }, { methodId: "token", _meta: { token: "open-sesame" } }]) {
      const editor = await world.connect({ bare: true });
      assert.deepEqual(
        (await initialize(editor)).authMethods.map(({ id }) => id),
        ["token"],
      );
      await assert.rejects(editor.request("authenticate", { methodId: "token", token: "wrong" }), {
        code: -32000,
      });
      await assert.rejects(editor.request("session/list"), { code: -32000 });
      await assert.rejects(editor.newSession(), { code: -32000 });
      await assert.rejects(editor.prompt("hi"), { code: -32000 });
      await editor.request("authenticate", params);
      await editor.request("authenticate", { methodId: "token" });
      assert.ok((await editor.newSession()).sessionId);
    }
  });

  it("offers onboarding only to a client with terminal auth", async () => {
    const world = await createWorld({ env: { STEMCODE_PROVIDER: undefined } });
    const able = await world.connect({ bare: true });
    const [method] = (await initialize(able, { auth: { terminal: true } })).authMethods;
    assert.deepEqual([method.type, method.args], ["terminal", ["--onboard"]]);
    await assert.rejects(able.newSession(), { code: -32000 });
    const plain = await world.connect({ capabilities: {} });
    assert.deepEqual(plain.initialized.authMethods, []);
    await assert.rejects(plain.prompt("hi"), { data: { code: "no_provider" } });
  });

  it("works with an empty PATH", async () => {
    const world = await createWorld({ files: { "a.txt": "needle\n" }, git: true });
    world.provider.reply(call("text_search", { query: "needle" }), say("ok"));
    await (await world.connect({ env: { PATH: "" } })).prompt("go");
    assert.match(world.provider.results()[0], /a\.txt/);
  });

  it("survives a line that is not JSON, and refuses a message past the limit", async () => {
    const editor = await (await createWorld()).connect();
    editor.child.stdin!.write("nonsense\n");
    assert.match((await editor.prompt("/help")).text, /help/);
    editor.child.stdin!.write("x".repeat(33 * 1024 * 1024));
    assert.equal(await editor.exited, 2);
    assert.match(editor.stderr(), /limit of 32 MB/);
  });
});
