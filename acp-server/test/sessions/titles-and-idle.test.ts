import assert from "node:assert/strict";
import { mock } from "node:test";
import { createAgent } from "../../../shared-core/src/acp/agent.ts";
import { IDLE_MINUTES } from "../../../shared-core/src/base/idle.ts";
import { connectClient } from "../../../shared-core/src/client/connect.ts";
import { createFileStore } from "../../../shared-core/src/session/file-store.ts";
import { afterTest } from "../support/cleanup.ts";
import { say } from "../support/scripted-provider.ts";
import { eventually } from "../support/wait.ts";
import { createWorld } from "../support/world.ts";

async function start() {
  const world = await createWorld();
  const store = createFileStore(world.home);
  const agent = createAgent({ home: world.home, env: world.env, flags: {}, store });
  afterTest(() => agent.close());
  const client = connectClient(agent.app, {});
  const session = await client.open({ cwd: world.root });
  async function send(text: string) {
    const result = await session.prompt([{ type: "text", text }]);
    assert.ifError(result.error);
    return result;
  }
  return { world, store, session, send };
}

describe("a session's title and lock", () => {
  it("keeps a new title in lists, copies and replays, also after a rewind", async () => {
    const { world, store, session, send } = await start();
    world.provider.reply(say("One."), say(`Two, with "quotes" in Köln.`));
    await send("First");
    await send("Second");
    const refused = await world.run(["/rename"]);
    assert.match(refused.stdout + refused.stderr, /Give the new title/);
    await send("/rename  Better\n name ");
    await send("/rewind 2 conversation yes");
    assert.equal(session.transcript.title, "Better name");
    await send("/clone");
    const list = async (search?: string) =>
      (await store.list({ limit: 9, search })).map(({ title }) => title).sort();
    assert.deepEqual(await list(), ["Better name", "Better name (copy)"]);
    assert.deepEqual(await list(`KÖLN "quotes" copy`), ["Better name (copy)"]);
    // The log's own field names are not what anybody said.
    assert.deepEqual(await list("parentId"), []);
  });

  it("frees a session that nobody follows once it has long been idle", async () => {
    const { world, store, session, send } = await start();
    world.provider.reply(say("One."));
    await send("First");
    const { id } = session;
    const isFree = () =>
      store.open(id).then(
        ({ writer }) => writer.close().then(() => true),
        () => false,
      );
    mock.timers.enable({ apis: ["setInterval"] });
    try {
      await send("/clone");
      mock.timers.tick((IDLE_MINUTES - 1) * 60_000);
      await send("/session");
      assert.equal(await isFree(), false);
      mock.timers.tick(60_000);
    } finally {
      mock.timers.reset();
    }
    await eventually(isFree);
  });
});
