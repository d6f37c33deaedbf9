import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { need, needSandbox } from "../support/programs.ts";
import { call, edit, say, shell } from "../support/scripted-provider.ts";
import { eventually } from "../support/wait.ts";
import { createWorld, type World } from "../support/world.ts";

const settings = { Application: { Git: { AutoCommitAfterAiChanges: false } } };
const numbered = (count: number, line = (at: number) => `line ${at}`) =>
  Array.from({ length: count }, (_, at) => `${line(at + 1)}\n`).join("");

/** A session whose questions are answered from `answers`, in order, and dismissed after that. */
async function open(files: Record<string, string>, { git = false } = {}) {
  const world = await createWorld({ files, settings, git });
  const answers: string[] = [];
  const editor = await world.connect({ answer: () => answers.shift() });
  return {
    world,
    editor,
    turn: async (...steps) => {
      world.provider.reply(...steps, say("Done."));
      return (await editor.prompt("go")).meta.turnId;
    },
    command: async (line: string, ...given: string[]) => {
      answers.push(...given);
      const { text } = await editor.prompt(line);
      assert.deepEqual(answers, []);
      assert.ok(!text.includes(world.home), text);
      return text;
    },
  };
}

function findInJournal(world: World, pattern: RegExp): string[] {
  const names = fs.readdirSync(join(world.home, "journal"), { recursive: true, encoding: "utf8" });
  return names.filter((name) => pattern.test(name)).map((name) => join(world.home, "journal", name));
}

describe("undo never removes a last copy", () => {
  before(function () {
    needSandbox(this);
  });

  it("moves the files of an ignored folder back, by /undo and by one file's button", async () => {
    const { world, editor, turn, command } = await open({ ".gitignore": "data/\n" }, { git: true });
    world.write("data/app.db", "rows");
    const turnId = await turn(shell("mkdir db && mv data/* db/"));
    await command("/undo", "yes");
    assert.deepEqual([world.read("data/app.db"), world.exists("db")], ["rows", false]);
    await command("/redo");
    await editor.send("_stemcode/changes/decide", {
      turnId,
      path: world.path("db/app.db"),
      decision: "revert",
    });
    assert.deepEqual([world.read("data/app.db"), world.exists("db")], ["rows", false]);
  });

  it("keeps what was moved or packed out of a rebuilt folder, and says so first", async () => {
    const { world, editor, turn, command } = await open({ ".gitignore": "node_modules/\n", "a.txt": "a\n" });
    const files = { ".package-lock.json": "{}", "x/patched.js": "by hand\n", "y/index.js": "y\n" };
    for (const [name, text] of Object.entries(files)) world.write(`node_modules/${name}`, text);
    // Only a file that is older than the turn can be told from one that the turn made.
    await sleep(150);
    const pack = "tar czf modules.tgz node_modules && rm -r node_modules";
    await turn(shell(`mv node_modules/x/patched.js . && ${pack} && echo new > new.txt && echo b > a.txt`));
    await command("/undo", "yes");
    assert.match(
      editor.forms[0].message,
      /will not be restored[^]*`modules.tgz`: it may be all that is left/,
    );
    assert.match(editor.forms[0].message, /`patched.js`: it was moved here/);
    assert.deepEqual(["patched.js", "a.txt"].map(world.read), ["by hand\n", "a\n"]);
    assert.deepEqual(["modules.tgz", "new.txt"].map(world.exists), [true, false]);
  });

  it("keeps a compressed file whose original cannot come back", async () => {
    const { world, turn, command } = await open({ "notes.txt": "precious\n" });
    await turn(shell("gzip notes.txt"));
    for (const path of findInJournal(world, /objects.\w{64}$/))
      if (fs.readFileSync(path, "utf8") === "precious\n") fs.rmSync(path);
    assert.match(await command("/undo yes"), /`notes.txt.gz`: it may be all that is left of `notes.txt`/);
    assert.ok(world.exists("notes.txt.gz"));
  });
});

describe("undo in a conflict", () => {
  const TEXT = numbered(20);
  async function inConflict() {
    const session = await open({ "a.txt": TEXT, "b.txt": "b\n", "c.txt": "c\n" });
    await session.turn(edit("c.txt", "c", "earlier"));
    await session.turn(edit("a.txt", "line 2\n", "agent\n"), edit("b.txt", "b", "B"));
    const mine = TEXT.replace("line 2\n", "mine\n").replace("line 18", "also mine");
    session.world.write("a.txt", mine);
    assert.match(await session.command("/undo", "yes"), /^Undid part of the turn[^]*\/undo force/);
    assert.match(session.editor.forms[0].message, /will not be restored:\n\n- `a.txt`/);
    assert.deepEqual(["a.txt", "b.txt"].map(session.world.read), [mine, "b\n"]);
    return { ...session, mine };
  }

  it("tries the same turn again, and one /redo takes back both tries", async () => {
    const { world, command } = await inConflict();
    world.write("a.txt", TEXT.replace("line 2\n", "agent\n"));
    await command("/undo");
    assert.deepEqual(["a.txt", "c.txt"].map(world.read), [TEXT, "earlier\n"]);
    await command("/redo");
    assert.deepEqual(["a.txt", "b.txt"].map(world.read), [TEXT.replace("line 2\n", "agent\n"), "B\n"]);
  });

  it("overwrites only the lines in conflict, until /redo", async () => {
    const { world, command, mine } = await inConflict();
    await command("/undo force");
    assert.equal(world.read("a.txt"), TEXT.replace("line 18", "also mine"));
    await command("/redo");
    assert.equal(world.read("a.txt"), mine);
  });

  for (const word of ["copy", "skip"]) {
    it(`goes on to the turn before after /undo ${word}`, async () => {
      const { world, command, mine } = await inConflict();
      await command(`/undo ${word}`);
      if (word === "copy") assert.equal(world.read("a.before-undo.txt"), TEXT);
      await command("/undo", "yes");
      assert.deepEqual(["a.txt", "c.txt"].map(world.read), [mine, "c\n"]);
    });
  }
});

describe("undo asks first", () => {
  it("before it goes back past a turn that changed nothing, also in a new process", async () => {
    const { world, editor, turn, command } = await open({ "a.txt": "one\n" });
    await turn(edit("a.txt", "one", "1"));
    await turn();
    assert.equal(await command("/undo", "no"), "Nothing was undone.");
    assert.match(editor.forms[0].message, /past the latest turn[^]*`a.txt` modified/);
    const { code, stdout, stderr } = await world.run(["-p", "/undo edits"]);
    assert.match(stdout + stderr, /past the latest turn[^]*`\/undo yes edits`/);
    assert.deepEqual([code, world.read("a.txt")], [1, "1\n"]);
  });

  for (const [name, damage] of Object.entries({
    "cut short": (log: string) => log.slice(0, -40),
    overwritten: (log: string) => log.replace(/.*\n*$/, (line) => `${"\0".repeat(line.length)}\n`),
  })) {
    it(`when the journal's end is ${name}`, async () => {
      const { world, editor, turn } = await open({ "a.txt": "one\n", "b.txt": "two\n" });
      await turn(edit("a.txt", "one", "1"));
      await turn(edit("b.txt", "two", "2"));
      await editor.quit();
      const [log] = findInJournal(world, /sessions.*log\.jsonl$/);
      const text = fs.readFileSync(log, "utf8");
      fs.writeFileSync(log, damage(text.slice(0, text.indexOf("\n", text.lastIndexOf('"type":"step"')) + 1)));
      const { code, stdout, stderr } = await world.run(["-p", "/undo"]);
      assert.match(stdout + stderr, /is damaged/);
      assert.deepEqual([code, world.read("a.txt")], [1, "1\n"]);
    });
  }

  it("whether to stop a running job, and before a button reverts what was seen during one", async function () {
    needSandbox(this);
    const { world, editor, turn, command } = await open({ "a.txt": "one\n" });
    const job = shell("while true; do sleep 0.05; done; touch never", { background: true });
    const turnId = await turn(edit("a.txt", "one", "1"), job);
    world.write("mine.txt", "mine\n");
    const listed = await eventually(async () => {
      const { turns } = await editor.send("_stemcode/changes/list");
      return turns.find(({ files }) => files.some(({ uncertain }) => uncertain));
    });
    assert.equal(listed.turnId, turnId);
    const all = { turnId, decision: "revert" };
    const { choices } = await editor.send("_stemcode/changes/decide", all);
    assert.deepEqual(["a.txt", "mine.txt"].map(world.read), ["1\n", "mine\n"]);
    await editor.send("_stemcode/changes/decide", { ...all, uncertain: choices[1].uncertain });
    assert.deepEqual(["a.txt", "mine.txt"].map(world.read), ["one\n", "mine\n"]);
    await command("/redo");

    assert.match(await command("/undo", "stop", "certain"), /^Stopped:\n\n- `while true/);
    assert.match(editor.forms[1].message, /another program[^]*`mine.txt`/);
    assert.deepEqual(["a.txt", "mine.txt"].map(world.read), ["one\n", "mine\n"]);
    assert.match(await command("/terminals stop all"), /already ended/);
  });

  it("again, when a file is saved during the question while a job runs", async function () {
    needSandbox(this);
    const world = await createWorld({ settings });
    const answers = ["continue", "yes", "certain"];
    const editor = await world.connect({
      answer() {
        if (answers[0] === "yes") world.write("mine.txt", "mine\n");
        return answers.shift();
      },
    });
    const job = shell("while true; do sleep 0.05; done; touch never", { background: true });
    world.provider.reply(shell("touch made.txt"), job, say("Done."));
    await editor.prompt("go");
    await editor.prompt("/undo");
    assert.match(editor.forms[2].message, /another program[^]*`mine.txt`/);
    assert.deepEqual(["made.txt", "mine.txt"].map(world.exists), [false, true]);
  });
});

describe("undo of a database", () => {
  // The process ends without closing, as a killed server does, so its rows stay in the write-ahead log.
  const script = `import os, sqlite3, sys
db = sqlite3.connect("app.db", isolation_level=None)
db.executescript("pragma journal_mode=wal; create table if not exists t(v);" + sys.argv[1])
print(*[v for v, in db.execute("select v from t")], flush=True)
if "close" in sys.argv: db.close()
os._exit(0)`;

  async function withDatabase(test: Mocha.Context) {
    needSandbox(test);
    need(test, "python3", "apt-get install python3");
    const session = await open({ "db.py": script });
    const sql = (...args: string[]) =>
      execFileSync("python3", ["db.py", ...args], { cwd: session.world.root, encoding: "utf8" }).trim();
    return { ...session, sql };
  }

  it("restores the rows that were only in its log", async function () {
    const { world, turn, command, sql } = await withDatabase(this);
    sql("insert into t values ('kept')");
    await turn(shell("rm app.db-wal app.db-shm && echo broken > app.db"));
    await command("/undo yes");
    assert.ok(world.exists("app.db-wal"));
    assert.equal(sql(""), "kept");
  });

  it("restores all of its files or none, when it was written to since", async function () {
    const { world, turn, command, sql } = await withDatabase(this);
    sql("insert into t values ('old')", "close");
    const old = fs.readFileSync(world.path("app.db"));
    await turn(shell("cp app.db copy.db; rm copy.db; printf 'x' | dd of=app.db bs=1 seek=70 conv=notrunc"));
    const agents = fs.readFileSync(world.path("app.db"));
    assert.notDeepEqual(agents, old);
    sql("insert into t values ('mine')");
    assert.match(await command("/undo yes"), /`app.db`: it is one database with `app.db-wal`/);
    assert.deepEqual(fs.readFileSync(world.path("app.db")), agents);
    await command("/undo force");
    assert.deepEqual([fs.readFileSync(world.path("app.db")), world.exists("app.db-wal")], [old, false]);
    await command("/redo");
    assert.equal(sql(""), "old mine");
  });
});

describe("large changes", () => {
  for (const [name, line] of Object.entries({
    distinct: (at: number) => (at % 2 ? `old(${at});` : `other(${at});`),
    identical: (at: number) => (at % 2 ? "old();" : "other();"),
  })) {
    it(`keep the user's line after a replacement on 1,100 ${name} lines`, async () => {
      const text = numbered(2200, line);
      const { world, editor, turn, command } = await open({ "a.js": text });
      await turn(
        call("search_and_replace", { path: "a.js", search: "old", replace: "new", replaceAll: true }),
      );
      const { added, removed } = (await editor.send("_stemcode/changes/list")).turns[0].files[0];
      assert.deepEqual([added, removed], [1100, 1100]);
      const withMine = (file: string) => file.split("\n").with(1001, "mine();").join("\n");
      world.write("a.js", withMine(world.read("a.js")));
      await command("/undo");
      assert.equal(world.read("a.js"), withMine(text));
    });
  }

  it("send and store only the surroundings of edits in a 20 MB line", async () => {
    const filler = Array.from({ length: 650_000 }, (_, at) => `var a${at}=${at % 977};`).join("");
    const text = `NEEDLE${filler}NEEDLE${filler}`;
    const { world, editor, turn, command } = await open({ "a.js": text });
    await turn(
      call("search_and_replace", { path: "a.js", search: "NEEDLE", replace: "THREAD", replaceAll: true }),
    );
    await command("/diff");
    const [{ oldText, newText }] = editor.approvals[0].toolCall.content;
    assert.deepEqual([oldText.match(/NEEDLE/g).length, newText.match(/THREAD/g).length], [2, 2]);
    const sessions = join(world.home, "sessions");
    const logs = fs.readdirSync(sessions, { recursive: true, encoding: "utf8" });
    const sizes = logs.map((name) => fs.statSync(join(sessions, name)).size);
    assert.ok(
      Math.max(JSON.stringify(editor.received).length, world.provider.everything().length, ...sizes) <
        100_000,
    );
    await command("/undo");
    assert.ok(world.read("a.js") === text);
  });

  it("take log space in proportion to the number of edits", async () => {
    const sizes: number[] = [];
    for (const count of [5, 25]) {
      const { world, turn } = await open({ "a.txt": "<0>\n" });
      await turn(...Array.from({ length: count }, (_, at) => edit("a.txt", `<${at}>`, `<${at + 1}>`)));
      sizes.push(fs.statSync(findInJournal(world, /sessions.*log\.jsonl$/)[0]).size / count);
    }
    assert.ok(sizes[1] < sizes[0] * 1.1, String(sizes));
  });
});
