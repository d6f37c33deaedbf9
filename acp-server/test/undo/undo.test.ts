import assert from "node:assert/strict";
import { chmodSync, existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { needSandbox } from "../support/programs.ts";
import { call, contentOf, edit, say, shell } from "../support/scripted-provider.ts";
import { eventually } from "../support/wait.ts";
import { createWorld } from "../support/world.ts";

const settings = { Application: { Git: { AutoCommitAfterAiChanges: false } } };
const write = (path: string, content: string) => call("file_write", { path, content });
const LINES = Array.from({ length: 20 }, (_, at) => `line ${at + 1}\n`).join("");

describe("/rewind", () => {
  it("asks before it takes back what a scan found, which may be the user's", async function () {
    needSandbox(this);
    const world = await createWorld({ settings });
    const editor = await world.connect({ answer: () => "no" });
    world.provider.reply(shell("touch a.txt"), say("Done."));
    await editor.prompt("go");
    await editor.prompt("/rewind 1 both");
    assert.match(editor.forms[0].message, /while a command ran[^]*a\.txt/);
    assert.equal(world.exists("a.txt"), true);
    await editor.prompt("/rewind 1 files yes");
    assert.deepEqual([world.exists("a.txt"), editor.forms.length], [false, 1]);
  });
});

describe("/undo, /redo and /diff", () => {
  it("work from a new process each time, without git", async () => {
    const world = await createWorld({ files: { "a.txt": "one\r\ntwo\r\n" }, settings });
    for (const step of [edit("a.txt", "two", "2"), write("new/b.txt", "b\n")]) {
      world.provider.reply(step, say("Done."));
      await world.run(["-y", "-p", "go"]);
    }
    const command = async (text: string) => (await world.run(["-p", text])).stdout;
    assert.match(
      await command("/undo"),
      /^From another session.*\n\nUndid the turn.*\n\n- Removed `new\/b.txt`\n$/,
    );
    assert.equal(world.exists("new"), false);
    assert.equal(
      (await command("/diff")).replace(/.*\n\n/, ""),
      "- `a.txt` modified, +1 -1\n\n```diff\n--- a/a.txt\n+++ b/a.txt\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n```\n",
    );
    assert.equal((await world.run(["-p", "/undo"])).code, 1);
    assert.match(await command("/undo yes"), /goes back past the latest turn/);
    assert.equal(world.read("a.txt"), "one\r\ntwo\r\n");
    assert.equal(await command("/undo"), "There is nothing to undo.\n");
    await command("/redo");
    await command("/redo");
    assert.deepEqual([world.read("a.txt"), world.read("new/b.txt")], ["one\r\n2\r\n", "b\n"]);
  });

  it("take back a command's changes once confirmed, ignored files and modes included", async function () {
    needSandbox(this);
    const world = await createWorld({
      files: { "a.txt": "one\n", ".gitignore": "*.local\n" },
      git: true,
      settings,
    });
    world.write("untracked.txt", "mine\n");
    world.write("notes.local", "ignored\n");
    chmodSync(world.path("untracked.txt"), 0o750);
    world.provider.reply(shell("sed -i s/one/1/ a.txt && rm untracked.txt notes.local"), say("Done."));
    await world.run(["-y", "-p", "go"]);

    const unconfirmed = await world.run(["-p", "/undo"]);
    assert.equal(unconfirmed.code, 1);
    assert.match(unconfirmed.stdout + unconfirmed.stderr, /`untracked.txt` deleted[^]*\/undo yes/);
    assert.equal(world.read("a.txt"), "1\n");
    for (const args of [
      ["-p", "/undo yes"],
      ["-y", "-p", "/undo"],
    ]) {
      assert.equal((await world.run(args)).code, 0);
      assert.deepEqual(["a.txt", "untracked.txt", "notes.local"].map(world.read), [
        "one\n",
        "mine\n",
        "ignored\n",
      ]);
      assert.equal(statSync(world.path("untracked.txt")).mode & 0o777, 0o750);
      await world.run(["-p", "/redo"]);
      assert.equal(world.exists("untracked.txt"), false);
    }
  });

  it("ask about a file that the user saved while a command ran, and tell the model", async function () {
    needSandbox(this);
    const world = await createWorld({ files: { "a.txt": "one\n" }, settings });
    const answers = ["no", "edits"];
    const editor = await world.connect({ answer: () => answers.shift() });
    const waiting = shell("touch started; while [ ! -e mine.txt ]; do sleep 0.01; done; rm started");
    world.provider.reply(edit("a.txt", "one", "1"), waiting, say("Done."), say("I see."));
    const turn = editor.prompt("go");
    await eventually(() => world.exists("started"));
    world.write("mine.txt", "mine\n");
    await turn;

    assert.equal((await editor.prompt("/undo")).text, "Nothing was undone.");
    assert.match(editor.forms[0].message, /while a command ran[^]*`mine.txt` added/);
    await editor.prompt("/undo");
    assert.deepEqual(["a.txt", "mine.txt"].map(world.read), ["one\n", "mine\n"]);
    await editor.prompt("next");
    assert.match(world.provider.everything(), /The user undid[^"]*Restored `a.txt`/);
  });

  it("have nothing to do after a turn that only reads, which takes no scan", async function () {
    needSandbox(this);
    const world = await createWorld({ files: { "a.txt": "one\n" }, git: true });
    const editor = await world.connect();
    world.provider.reply(call("file_read", { path: "a.txt" }), shell("ls && git status"), say("Seen."));
    await editor.prompt("look");
    world.write("mine.txt", "mine\n");
    assert.equal((await editor.prompt("/undo")).text, "There is nothing to undo.");
    assert.deepEqual([editor.outcomes(), world.exists("mine.txt")], [["done", "done"], true]);
    assert.equal(existsSync(join(world.home, "journal")), false);
  });

  it("recover a command that was running when StemCode was killed", async function () {
    needSandbox(this);
    const world = await createWorld({ files: { "precious.txt": "p\n" }, settings });
    world.provider.reply(shell("rm precious.txt && sleep 600"));
    const { child, done } = world.start(["-y", "-p", "go"]);
    await eventually(() => !world.exists("precious.txt"));
    child.kill("SIGKILL");
    await done;
    await world.run(["-p", "/undo yes"]);
    assert.equal(world.read("precious.txt"), "p\n");
  });

  it("keep two processes' turns apart, and fail on a conflict", async () => {
    const world = await createWorld({ files: { "a.txt": LINES }, settings });
    const [first, second] = [await world.connect(), await world.connect()];
    for (const [editor, line] of [
      [first, "line 2\n"],
      [second, "line 18\n"],
    ] as const) {
      world.provider.reply(edit("a.txt", line, line.toUpperCase()), say("Done."));
      await editor.prompt("go");
    }
    await first.prompt("/undo");
    assert.equal(world.read("a.txt"), LINES.replace("line 18", "LINE 18"));
    world.write("a.txt", LINES.replace("line 18", "mine"));
    const { text, meta } = await second.prompt("/undo yes");
    assert.match(text, /Left alone:\n\n- `a.txt`: it was changed since/);
    assert.ok(meta.failure);
    assert.equal(world.read("a.txt"), LINES.replace("line 18", "mine"));
  });

  it("show no secret and no control character, even in the middle of a key", async function () {
    needSandbox(this);
    const body = Array.from({ length: 12 }, (_, at) => `${"Qk9EWQ".repeat(9)}${at}`);
    const key = ["-----BEGIN PRIVATE KEY-----", ...body, "-----END PRIVATE KEY-----", ""].join("\n");
    const world = await createWorld({ files: { "fixture.txt": key }, settings });
    const editor = await world.connect();
    world.provider.reply(shell("sed -i 7d fixture.txt; printf '\\033[2J```\\n' > odd.txt"), say("Done."));
    const { meta } = await editor.prompt("go");
    const { text } = await editor.prompt("/diff");
    assert.match(text, /````diff\n[^]*\+␛\[2J```\n````/);
    await editor.send("_stemcode/changes/read", { turnId: meta.turnId, path: world.path("fixture.txt") });
    assert.doesNotMatch(JSON.stringify(editor.received), /Qk9EWQ/);
    assert.doesNotMatch((await editor.prompt("/diff all fixture.txt")).text, /odd/);
    assert.match((await editor.prompt('/diff "odd.txt"')).text, /added/);
  });
});

describe("reviewing changes in a frontend", () => {
  it("reverts one hunk, tells the model, and deletes the journal with the session", async () => {
    const world = await createWorld({ files: { "a.txt": LINES }, settings });
    const editor = await world.connect();
    world.provider.reply(
      edit("a.txt", "line 2\n", "two\n"),
      edit("a.txt", "line 18", "eighteen"),
      say("Done."),
      say("Ok."),
    );
    const { turnId } = (await editor.prompt("go")).meta;
    const file = { turnId, path: world.path("a.txt") };
    const { hunks } = await editor.send("_stemcode/changes/read", file);
    await editor.send("_stemcode/changes/decide", { ...file, hunkId: hunks[0].id, decision: "revert" });
    await editor.send("_stemcode/changes/decide", { ...file, hunkId: hunks[1].id, decision: "keep" });
    assert.equal(world.read("a.txt"), LINES.replace("line 18", "eighteen"));
    assert.equal((await editor.send("_stemcode/changes/list")).turns[0].files[0].state, "kept");
    await editor.prompt("next");
    assert.match(
      world.provider.requests.at(-1).messages.slice(-2).map(contentOf).join(),
      /reverted one hunk/,
    );

    await editor.send("session/delete");
    const left = readdirSync(join(world.home, "journal"), { recursive: true });
    assert.deepEqual(
      left.filter((name) => /(sessions|running)[\\/]/.test(String(name))),
      [],
    );
  });
});
