import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { edit, say } from "../support/scripted-provider.ts";
import { createWorld, type World } from "../support/world.ts";

const lastRequest = (world: World) => JSON.stringify(world.provider.requests.at(-1).messages);

/** An editor whose session has had a turn for each word. */
async function converse(world: World, words: string[], options = {}) {
  const editor = await world.connect(options);
  for (const word of words) {
    world.provider.reply(say(`about ${word}`));
    await editor.prompt(word);
  }
  return editor;
}

describe("the Session commands", () => {
  it("/new commits, forgets the conversation and keeps the profile", async () => {
    const world = await createWorld({ git: true, files: { "a.txt": "one\n" } });
    const editor = await world.connect({ answer: () => "commit" });
    world.provider.reply(edit("a.txt", "one", "two"), say("Done."), say("Say two"), say("Hello."));
    await editor.prompt("apples");
    await editor.send("session/set_mode", { modeId: "plan" });
    const { meta } = await editor.prompt("/new");
    assert.equal(world.git("log", "-1", "--format=%s"), "Say two");
    assert.notEqual(meta.load, editor.sessionId);
    assert.equal((await editor.load(meta.load)).modes.currentModeId, "plan");
    await editor.prompt("pears");
    assert.doesNotMatch(lastRequest(world), /apples/);
  });

  it("/resume takes a pick or the start of an id, and lists where nobody can pick", async () => {
    const world = await createWorld();
    const editor = await converse(world, ["apples"], {
      answer: ({ requestedSchema }) => requestedSchema.properties.answer.oneOf[0].const,
    });
    const first = editor.sessionId;
    const second = (await editor.prompt("/new")).meta.load;
    world.provider.reply(say("ok"), say("ok"));
    await editor.prompt("pears");
    assert.equal((await editor.prompt("/resume")).meta.load, first);
    await editor.prompt("more");
    assert.match(lastRequest(world), /about apples/);
    assert.doesNotMatch(lastRequest(world), /pears/);
    assert.equal((await editor.prompt(`/resume ${second.slice(0, 8).toUpperCase()}`)).meta.load, second);
    assert.match((await editor.prompt("/resume nothing")).meta.failure, /no session "nothing"/);
    assert.match((await world.run(["/resume"])).stdout, new RegExp(`${first.slice(0, 8)}\` apples`));

    const elsewhere = join(world.base, "elsewhere");
    mkdirSync(elsewhere);
    assert.match((await world.run([`/resume ${first}`], { cwd: elsewhere })).stderr, /belongs to .*project/);
  });

  it("/resume offers a copy of a session that is open elsewhere", async () => {
    const world = await createWorld();
    const holder = await converse(world, ["apples"]);
    const editor = await world.connect({ answer: () => "fork" });
    const { meta } = await editor.prompt(`/resume ${holder.sessionId}`);
    assert.notEqual(meta.load, holder.sessionId);
    world.provider.reply(say("ok"));
    await editor.prompt("more");
    assert.match(lastRequest(world), /about apples/);
  });

  it("/clone and /fork go on in a copy and leave the original alone", async () => {
    const world = await createWorld();
    const editor = await converse(world, ["apples", "pears"]);
    const original = editor.sessionId;
    world.provider.reply(say("ok"), say("ok"), say("ok"));
    await editor.load((await editor.prompt("/clone")).meta.load);
    await editor.prompt("plums");
    assert.match(lastRequest(world), /apples.*pears.*plums/);

    const { meta } = await editor.prompt("/fork 2");
    assert.equal(meta.draft, "pears");
    await editor.load(meta.load);
    await editor.prompt("figs");
    assert.match(lastRequest(world), /apples.*figs/);
    assert.doesNotMatch(lastRequest(world), /pears|plums/);

    await editor.load(original);
    await editor.prompt("dates");
    assert.doesNotMatch(lastRequest(world), /plums|figs/);
    const { sessions } = await editor.request("session/list", { cwd: world.root });
    assert.deepEqual(sessions.map(({ title }) => title).sort(), ["apples", "apples (copy)", "apples (fork)"]);
  });

  it("a copy can undo and commit what the original changed", async () => {
    const world = await createWorld({ git: true, files: { "a.txt": "one\n" } });
    const editor = await world.connect();
    world.provider.reply(
      edit("a.txt", "one", "two"),
      say("Done."),
      edit("a.txt", "two", "three"),
      say("Done."),
    );
    await editor.prompt("apples");
    await editor.load((await editor.prompt("/clone")).meta.load);
    await editor.prompt("pears");
    await editor.prompt("/rewind 1 files");
    assert.equal(world.read("a.txt"), "one\n");
    await editor.prompt("/redo");
    await editor.load((await editor.prompt("/fork 2")).meta.load);
    world.provider.reply(say("Say three"));
    await editor.send("session/close");
    assert.deepEqual([world.git("show", "HEAD:a.txt"), world.git("status", "--short")], ["three", ""]);
  });

  it("/tree draws the branches and returns to one that was rewound", async () => {
    const world = await createWorld();
    const editor = await converse(world, ["apples", "pears", "plums"]);
    await editor.prompt("/rewind 2 conversation");
    world.provider.reply(say("ok"), say("ok"));
    await editor.prompt("figs");
    assert.match(
      (await editor.prompt("/tree")).text,
      /1\. apples\n├ 2\. pears\n│ 3\. plums\n└ 4\. figs {2}← here/,
    );
    assert.match((await editor.prompt("/tree 9")).meta.failure, /from 1 to 4/);
    assert.equal((await editor.prompt("/tree 3")).meta.load, editor.sessionId);
    await editor.prompt("dates");
    assert.match(lastRequest(world), /about plums.*dates/);
    assert.doesNotMatch(lastRequest(world), /figs/);
  });

  it("/session counts turns and tokens", async () => {
    const world = await createWorld();
    const editor = await world.connect();
    const usage = {
      prompt_tokens: 1000,
      completion_tokens: 7,
      prompt_tokens_details: { cached_tokens: 400 },
    };
    world.provider.reply({ text: "a", usage }, { text: "b", usage });
    await editor.prompt("apples");
    await editor.prompt("pears");
    const { text } = await editor.prompt("/session");
    assert.match(text, /Turns\*\*: 2\n[^]*2,000 in \(800 cached\), 14 out/);
    assert.ok(text.includes(`stemcode --session ${editor.sessionId}`));
  });
});
