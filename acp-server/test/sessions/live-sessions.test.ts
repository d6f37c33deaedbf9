import assert from "node:assert/strict";
import { createAgent } from "../../../shared-core/src/acp/agent.ts";
import { createFileStore } from "../../../shared-core/src/session/file-store.ts";
import { serve } from "../connected/served.ts";
import { afterTest } from "../support/cleanup.ts";
import { connectInProcess } from "../support/in-process.ts";
import { call, contentOf, edit, say } from "../support/scripted-provider.ts";
import { createWorld } from "../support/world.ts";

const never = () => new Promise(() => {});
const textOf = (updates) => updates.map(({ content }) => content.text).join("");
/** A call that asks for approval on every backend. */
const deletion = () => call("file_delete", { path: "a.txt" });
const SETUP = { git: true, files: { "a.txt": "one\n" } };

for (const remote of [false, true])
  describe(`live sessions, ${remote ? "on a server" : "local"}`, () => {
    async function start(options = {}) {
      const world = remote ? (await serve(SETUP)).world : await createWorld(SETUP);
      return { world, editor: await world.connect({ args: remote ? ["--connected"] : [], ...options }) };
    }

    it("queues a prompt behind a turn, and replays a turn that is still streaming", async () => {
      const { world, editor } = await start();
      let finish!: (step) => void;
      world.provider.reply(() => new Promise((resolve) => (finish = resolve)), say("Second."));
      const turns = [editor.prompt("first"), editor.prompt("second")];
      await world.provider.untilRequests(1);
      finish(say("First."));
      await Promise.all(turns);
      assert.deepEqual(world.provider.requests[1].messages.slice(-2).map(contentOf), ["First.", "second"]);

      world.provider.reply({ text: "So far", fault: "hang" });
      const running = editor.prompt("third");
      await editor.until(() => textOf(editor.of("agent_message_chunk")).endsWith("So far"));
      editor.updates.length = 0;
      await editor.load(editor.sessionId);
      await editor.until(() => textOf(editor.of("agent_message_chunk")).endsWith("So far"));
      assert.equal(textOf(editor.of("user_message_chunk")), "firstsecondthird");
      assert.equal(textOf(editor.of("agent_message_chunk")), "First.Second.So far");
      await editor.cancel();
      assert.equal((await running).stopReason, "cancelled");
    });

    it("/new commits and keeps the profile; /resume commits nothing, and stops no turn", async () => {
      let answer: unknown = "once";
      const { world, editor } = await start({ approve: () => answer, answer: () => "commit" });
      const first = editor.sessionId;
      world.provider.reply(edit("a.txt", "one", "two"), say("Done."), say("Say two"));
      await editor.prompt("apples");
      await editor.send("session/set_mode", { modeId: "plan" });
      const second = (await editor.prompt("/new")).meta.load;
      assert.equal(world.git("log", "-1", "--format=%s"), "Say two");
      assert.equal((await editor.load(second)).modes.currentModeId, "plan");
      await assert.rejects(editor.request("_stemcode/model", { sessionId: first }), {
        data: { code: "session_not_found", sessionId: first },
      });

      await editor.send("session/set_mode", { modeId: "build" });
      world.provider.reply(edit("a.txt", "two", "three"), say("Done."), deletion(), say("Deleted."));
      await editor.prompt("pears");
      answer = never();
      const asked = editor.approvals.length;
      const waiting = editor.prompt("delete it");
      await editor.until(() => editor.approvals[asked]);
      assert.equal((await editor.prompt(`/resume ${first.slice(0, 8)}`)).meta.load, first);
      await editor.load(first);
      assert.deepEqual([world.git("log", "-1", "--format=%s"), world.read("a.txt")], ["Say two", "three\n"]);

      // The approval has waited for someone to come back.
      answer = "once";
      await editor.load(second);
      assert.equal((await waiting).stopReason, "end_turn");
      assert.equal(world.exists("a.txt"), false);
      assert.match((await editor.prompt(`/resume ${first}`)).text, /already open/);
    });
  });

describe("a local session with several connections", () => {
  it("outlives the one that prompted it, and shows its turn and approval to the next", async () => {
    const world = await createWorld(SETUP);
    const { home, env } = world;
    const agent = createAgent({ home, env, flags: {}, store: createFileStore(home) });
    afterTest(() => agent.close());
    const first = await connectInProcess(agent.app, world.root, { approve: never });
    world.provider.reply(deletion(), say("Deleted."));
    first.prompt("delete it").catch(() => {});
    await first.until(() => first.approvals[0]);
    await first.quit();

    const second = await connectInProcess(agent.createApp(), world.root, {});
    await second.load(first.sessionId);
    const states = () =>
      second.received.flatMap(({ method, params }) => (method === "_stemcode/turn" ? params.state : []));
    await second.until(() => states()[1]);
    assert.deepEqual(
      [states(), second.approvals.length, world.exists("a.txt")],
      [["started", "ended"], 1, false],
    );
    assert.equal(textOf(second.of("agent_message_chunk")), "Deleted.");
  });
});
