import assert from "node:assert/strict";
import { connectAdapter } from "../../../shared-core/test/remote/support/scripted-server.ts";
import { needSandbox } from "../support/programs.ts";
import { call, say } from "../support/scripted-provider.ts";
import { startServer } from "../support/server.ts";
import { createWorld } from "../support/world.ts";

describe("the adapter, before a real server", () => {
  it("gives a plain ACP client a whole agent", async function () {
    this.timeout(120_000);
    needSandbox(this);
    const world = await createWorld();
    const api = await (await startServer(world)).signIn();
    const connect = (editor = {}) =>
      connectAdapter(api, { newSession: () => ({ execution: "cloud" }) }, editor);
    const editor = await connect({ capabilities: {} });
    const first = editor.sessionId;
    const { availableCommands } = await editor.until(() => editor.of("available_commands_update")[0]);
    assert.equal(availableCommands.filter(({ name }) => /^(new|resume|undo)$/.test(name)).length, 3);

    world.provider.reply(
      call("file_write", { path: "/tmp/report.txt", content: "Done\n" }),
      call("file_write", { path: "a.txt", content: "A\n" }),
      say("Written."),
    );
    assert.match((await editor.prompt("Write a file")).text, /Written\.$/);
    assert.match(editor.approvals[0].toolCall.title, /^In the cloud: .*report\.txt/);
    const [{ turnId, files }] = (await editor.send("_stemcode/changes/list")).turns;
    assert.deepEqual(
      files.map(({ path }) => path),
      ["/tmp/report.txt", "/workspace/a.txt"],
    );
    assert.equal(
      (await editor.send("_stemcode/changes/read", { turnId, path: files[1].path })).newText,
      "A\n",
    );
    assert.deepEqual((await editor.send("_stemcode/mentions", { query: "a.t" })).files, ["a.txt"]);
    assert.equal((await editor.send("_stemcode/model")).id, "scripted");
    const { configOptions } = await editor.send("session/set_config_option", {
      configId: "mode",
      value: "plan",
    });
    assert.equal(configOptions[0].currentValue, "plan");
    await assert.rejects(editor.send("session/set_mode", { modeId: "nonsense" }), { code: -32602 });
    world.provider.reply({ status: 401 });
    await assert.rejects(editor.prompt("Again"), { data: { code: "provider_auth" } });

    // It keeps its id through /new and /resume.
    const second = (await editor.prompt("/new")).meta.load;
    world.provider.reply(say("Fresh."));
    await editor.prompt("Anybody there?");
    assert.doesNotMatch(JSON.stringify(world.provider.requests.at(-1)), /Write a file/);
    assert.match((await editor.prompt("/resume nowhere")).meta.failure, /nowhere/);
    assert.equal((await editor.prompt(`/resume ${first.slice(0, -2)}`)).meta.load, first);

    const other = await connect();
    await other.request("session/delete", { sessionId: other.sessionId });
    const { sessions } = await other.request("session/list", {});
    assert.deepEqual(new Set(sessions.map(({ sessionId }) => sessionId)), new Set([first, second]));
    assert.equal((await other.load(first)).modes.currentModeId, "plan");
    assert.equal(other.of("user_message_chunk")[0].content.text, "Write a file");

    // One client's rewind is the other's cue to load again.
    assert.equal((await editor.prompt(`/rewind ${turnId} conversation`)).meta.draft, "Write a file");
    await other.until(() => other.received.find(({ params }) => params?.reload));
    await editor.send("session/close");
  });
});
