import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { COMMANDS } from "../../../shared-core/src/commands/catalogue.ts";
import { IMMEDIATE_COMMANDS } from "@stemcode/core/protocol/immediate-commands";
import { call, calls, contentOf, edit, say } from "../support/scripted-provider.ts";
import { createWorld } from "../support/world.ts";

const never = () => new Promise(() => {});
const write = (path: string): [string, unknown] => ["file_write", { path, content: "x" }];

async function start(files = {}, options = {}) {
  const world = await createWorld({ files });
  const editor = await world.connect(options);
  const { provider } = world;
  const sent = (method: string) =>
    editor.received.filter((message) => message.method === method).map(({ params }) => params);
  return {
    world,
    editor,
    provider,
    sent,
    steer: (text: string, ...more: object[]) =>
      editor.send("_stemcode/steer", { prompt: [{ type: "text", text }, ...more] }),
    lastSaid: () => contentOf(provider.requests.at(-1).messages.at(-1)),
    untilEnded: (id: string) =>
      editor.until(() => sent("_stemcode/turn").some((news) => news.turnId === id && news.state === "ended")),
  };
}

function assertEachExtendsTheLast(requests) {
  for (const [index, { messages }] of requests.slice(1).entries()) {
    const before = requests[index].messages;
    assert.deepEqual(messages.slice(0, before.length), before);
  }
}

describe("steering", () => {
  it("holds back calls, delivers two steers in order with their attachments, and replays them", async () => {
    const { world, editor, provider, sent, steer, lastSaid } = await start({ "notes.md": "use tabs\n" });
    provider.reply(async () => {
      await steer("Not those. See @notes.md");
      await steer("And this", { type: "image", mimeType: "image/png", data: "iVBORw0KGgo=" });
      return calls(write("a"), write("b"));
    }, say("Understood."));
    const { meta } = await editor.prompt("Write two files");
    assert.deepEqual(
      [editor.outcomes(), editor.approvals, world.exists("a")],
      [["not_started", "not_started"], [], false],
    );
    assert.match(provider.results()[0], /the user sent a message first/);
    assert.match(lastSaid(), /while you were working[^]*Not those[^]*use tabs[^]*And this/);
    assert.match(JSON.stringify(provider.requests[1].messages.at(-1)), /iVBORw0KGgo=/);
    assertEachExtendsTheLast(provider.requests);
    assert.deepEqual(
      sent("_stemcode/steers").map(({ waiting }) => waiting.length),
      [1, 2, 1, 0],
    );
    assert.deepEqual(sent("_stemcode/turn"), []);

    const live = editor.of("user_message_chunk");
    assert.equal(live.length, 3);
    await editor.quit();
    const later = await world.connect();
    await later.load(editor.sessionId);
    assert.deepEqual(later.of("user_message_chunk").slice(1), live);
    await later.prompt(`/rewind ${meta.turnId} conversation`);
    provider.reply(say("Fresh."));
    await later.prompt("Again");
    assert.doesNotMatch(JSON.stringify(provider.requests.at(-1)), /Not those/);
  });

  it("withdraws an approval or a question that waits, and lets a running command finish", async () => {
    const approve = ({ toolCall }) => (toolCall.kind === "edit" ? never() : "once");
    const { world, editor, provider, steer } = await start({ "a.txt": "one\n" }, { approve, answer: never });
    const slow = ["shell_command", { command: "until [ -e go ]; do sleep 0.02; done; echo finished" }] as [
      string,
      unknown,
    ];
    provider.reply(
      edit("a.txt", "one", "two"),
      call("ask_question", { question: "Which?" }),
      calls(slow, write("b")),
      say("Done."),
    );
    const turn = editor.prompt("Go");
    await editor.until(() => editor.approvals.length === 1);
    await steer("Leave a.txt");
    await editor.until(() => editor.forms.length === 1);
    await steer("The second");
    await editor.until(() => editor.of("tool_call_update").some(({ status }) => status === "in_progress"));
    await steer("No b");
    world.write("go", "");
    await turn;
    assert.match(
      provider.results().join("\n"),
      /message first[^]*instead of an answer[^]*finished[^]*message first/,
    );
    assert.deepEqual([world.read("a.txt"), world.exists("b")], ["one\n", false]);
    assertEachExtendsTheLast(provider.requests);
  });

  it("gives a steer back until it is delivered, and makes it the next turn after a cancel", async () => {
    const { editor, provider, steer, lastSaid, untilEnded } = await start();
    provider.reply({ fault: "hang" }, say("Next."));
    const turn = editor.prompt("Go");
    await provider.untilRequests(1);
    const [first, second] = [await steer("Mistake"), await steer("Meant")];
    const withdraw = ({ id }) => editor.send("_stemcode/steer/withdraw", { id });
    assert.deepEqual(await withdraw(first), { prompt: [{ type: "text", text: "Mistake" }] });
    await editor.cancel();
    assert.equal((await turn).stopReason, "cancelled");
    await untilEnded(second.id);
    assert.match(lastSaid(), /Meant$/);
    assert.doesNotMatch(provider.everything(), /Mistake/);
    assert.deepEqual(await withdraw(second), {});
    await assert.rejects(steer(" "), /empty/);
  });

  it("reaches a working subagent, and then the agent that started it", async () => {
    const { world, editor, provider, steer, lastSaid } = await start();
    provider.reply(
      calls(["agent_delegate", { agent: "general", task: "Write a" }], write("b")),
      () => steer("Write nothing").then(() => calls(write("a"))),
      () => (assert.match(lastSaid(), /concerns your task:\s+Write nothing/), say("Nothing written.")),
      say("Done."),
    );
    await editor.prompt("Go");
    assert.match(lastSaid(), /Write nothing$/);
    assert.deepEqual(
      [world.exists("a"), world.exists("b"), editor.of("user_message_chunk").length],
      [false, false, 1],
    );
  });

  it("lets a hook refuse a steer, which the model then never reads", async () => {
    const guard = { event: "before_task_start", command: "sh", args: ["-c", "! grep -q forbidden"] };
    const world = await createWorld({
      settings: { Application: { Hooks: { enabled: true, rules: [guard] } } },
    });
    const editor = await world.connect();
    const steer = () => editor.send("_stemcode/steer", { prompt: [{ type: "text", text: "forbidden" }] });
    world.provider.reply(() => steer().then(() => call("directory_list")), say("Done."));
    await editor.prompt("Go");
    const { params } = await editor.until(() =>
      editor.received.find((message) => message.params?.state === "ended"),
    );
    assert.match(params.failure, /not started/);
    assert.match(editor.notices().join(), /could not be delivered/);
    assert.doesNotMatch(world.provider.everything(), /forbidden/);
  });

  it("keeps a steer's words and the approved plan through a compaction", async () => {
    const { editor, provider, steer } = await start({}, { answer: () => "build" });
    await editor.send("session/set_mode", { modeId: "plan" });
    const plan = "1. Rename the quokka.\n2. Feed it.";
    provider.reply(
      say(plan),
      () => steer("Never touch the wombat").then(() => call("directory_list")),
      say("Built."),
      say("A summary."),
      say("Ok."),
    );
    await editor.prompt("Plan it");
    await editor.prompt("/compact 0");
    await editor.prompt("Go on");
    const context = provider.requests.at(-1).messages.map(contentOf).join("\n");
    assert.doesNotMatch(context, /Built\./);
    assert.match(context, /<user_message>\nNever touch the wombat/);
    assert.ok(context.includes(`approved:\n${plan}`));
  });

  it("runs a settings command at once, however it is sent, and refuses another as a steer", async () => {
    const { editor, provider, steer } = await start();
    provider.reply(async () => {
      assert.match((await steer("/terminals")).answer.message, /No background terminals/);
      assert.equal((await editor.prompt("/deny file_write")).meta.type, "command");
      await assert.rejects(steer("/undo"), /cannot run during a turn/);
      return calls(write("a"));
    }, say("Done."));
    await editor.prompt("Go");
    assert.deepEqual(editor.outcomes(), ["denied"]);
    assert.deepEqual(
      Object.keys(IMMEDIATE_COMMANDS).filter((name) => !COMMANDS.some((command) => command.name === name)),
      [],
    );
  });

  it("neither loses nor doubles a steer, whenever it races with the end of a turn or a withdrawal", async () => {
    const { editor, provider, steer, sent } = await start();
    let seed = 20270101;
    const random = (below: number) => (seed = (seed * 48271) % 2147483647) % below;
    let isOver = false;
    const step = () => {
      provider.reply(step);
      return sleep(random(6), !isOver && random(2) ? call("directory_list") : say("Done."));
    };
    provider.reply(step);
    const kept: string[] = [];
    for (let round = 0; round < 40; round++) {
      const racing = [0, 1].map(async (index) => {
        const word = `steer-${round}-${index}.`;
        const [delay, withdraws] = [random(40), random(4) === 0];
        await sleep(delay);
        const { id } = await steer(word);
        if (!withdraws || !(await editor.send("_stemcode/steer/withdraw", { id })).prompt) kept.push(word);
      });
      await Promise.all([editor.prompt(`Round ${round}`), ...racing]);
    }
    isOver = true;
    await editor.prompt("Last");
    const heard = JSON.stringify(provider.requests.at(-1)).match(/steer-\d+-\d\./g);
    assert.deepEqual(heard?.toSorted(), kept.toSorted());
    assertEachExtendsTheLast(provider.requests);
    const ownTurns = sent("_stemcode/turn").filter(({ state }) => state === "started").length;
    assert.ok(ownTurns > 0 && ownTurns < kept.length, `${ownTurns} of ${kept.length} became turns`);
    assert.equal(editor.of("user_message_chunk").length, kept.length);
    // The script's last step has put another in its place.
    provider.forget();
  });
});

describe("the loop", () => {
  it("warns of two steps that alternate, and then stops them", async () => {
    const { editor, provider } = await start({ "a.txt": "one\n" });
    provider.reply(
      ...Array.from({ length: 10 }, (_, index) => call("directory_list", index % 2 ? { path: "." } : {})),
    );
    const { meta } = await editor.prompt("Go");
    assert.equal(
      provider.requests.findIndex((body) => JSON.stringify(body).includes("same 2 steps three times")),
      6,
    );
    assert.match(meta.failure, /same 2 steps 5 times/);
  });

  it("ends at a refusal that holds calls, and runs none of them", async () => {
    const { world, editor, provider } = await start();
    provider.reply({ ...calls(write("a"), write("b")), finish: "content_filter" }, say("Ok."));
    assert.equal((await editor.prompt("Go")).stopReason, "refusal");
    await editor.prompt("Something else");
    assert.deepEqual(
      [world.exists("a"), provider.results().map((text) => /ended in a refusal/.test(text))],
      [false, [true, true]],
    );
  });
});
