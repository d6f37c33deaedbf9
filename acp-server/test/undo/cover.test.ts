// A command can write only what undo can restore.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { snapshot } from "../../../shared-core/test/workspace/journal/scratch.ts";
import { needSandbox } from "../support/programs.ts";
import { call, edit, say, shell } from "../support/scripted-provider.ts";
import { callTools } from "../support/tool-calls.ts";
import { eventually } from "../support/wait.ts";
import { createWorld, type World } from "../support/world.ts";
import { moveToSmallDisk, needSmallDisk } from "./small-disk.ts";

const MB = 1024 * 1024;
const Git = { AutoCommitAfterAiChanges: false };
const settings = { Application: { Git } };

const listCopies = (world: World) =>
  fs
    .readdirSync(join(world.home, "journal"), { recursive: true, encoding: "utf8" })
    .filter((name) => /copies.\w+$/.test(name))
    .map((name) => fs.statSync(join(world.home, "journal", name)));

describe("undo's cover", () => {
  beforeEach(function () {
    needSandbox(this);
  });

  it("holds ignored folders, whichever command deletes them", async () => {
    const files = { ".gitignore": "data/\nbuild/\n", "clean.sh": "rm -r data build", "package.json": "{}" };
    const world = await createWorld({ files, git: true, settings });
    world.write("data/app.db", randomBytes(2 * MB));
    world.write("data/notes/todo.txt", "mine\n");
    world.write("build/results.csv", "no tool made this\n");
    world.write("uploads/.gitignore", "*\n");
    world.write("uploads/photo", "pixels");
    const before = snapshot(world.root);
    const editor = await world.connect();
    for (const command of ["git clean -fdx", "rm -rf data/ uploads", "sh clean.sh"]) {
      await callTools(world, editor)("shell_command", { command });
      assert.equal(world.exists("data"), false);
      await editor.prompt("/undo yes");
      assert.deepEqual(snapshot(world.root), before, command);
    }
    assert.doesNotMatch(JSON.stringify(editor.approvals), /cannot be undone/);
  });

  it("holds a 30 MB file, which a later run does not copy again", async () => {
    const world = await createWorld({ git: true, settings });
    const big = Buffer.alloc(30 * MB, "1,2,3\n");
    world.write("big.csv", big);
    const run = async (command: string) => {
      world.provider.reply(shell(command), say("Done."));
      assert.equal((await world.run(["-y", "-p", "go"])).code, 0);
      return listCopies(world).map(({ ino, birthtimeMs, size }) => [ino, birthtimeMs, size]);
    };
    const copies = await run("touch first");
    assert.equal(copies.length, 1);
    assert.deepEqual(await run("head big.csv > t && mv t big.csv"), copies);
    assert.equal(world.bytes("big.csv").length, 60);
    assert.deepEqual(await run("true > second"), []);
    for (const _ of ["second", "head"]) assert.equal((await world.run(["-p", "/undo yes"])).code, 0);
    assert.ok(world.bytes("big.csv").equals(big));
  });

  it("holds a file past the edit limit that a file tool deletes", async () => {
    const world = await createWorld({ files: { "dump.bin": "start" }, settings });
    fs.truncateSync(world.path("dump.bin"), 65 * MB);
    const editor = await world.connect();
    assert.match(await callTools(world, editor)("file_delete", { path: "dump.bin" }), /^Deleted/);
    await editor.prompt("/undo");
    const bytes = world.bytes("dump.bin");
    assert.deepEqual([bytes.length, bytes.toString("utf8", 0, 5)], [65 * MB, "start"]);
  });

  it("holds a file outside the workspace that a file tool was allowed to change", async () => {
    const world = await createWorld({ settings });
    const outside = join(world.base, "notes.txt");
    fs.writeFileSync(outside, "mine\n");
    const editor = await world.connect();
    await callTools(world, editor)("file_delete", { path: outside });
    assert.equal(fs.existsSync(outside), false);
    await editor.prompt("/undo");
    assert.equal(fs.readFileSync(outside, "utf8"), "mine\n");
  });

  it("reverts and reports what a subagent's formatter changes outside its paths", async () => {
    const files = {
      "a.md": "one  \n",
      "src/b.js": "two  \n",
      "fmt.sh": "sed -i 's/ *$//' a.md src/b.js; mkdir c; : > c/d",
    };
    const world = await createWorld({ files, git: true });
    const tasks = [{ agent: "general", task: "Format the notes", paths: ["*.md"] }];
    world.provider.reply(
      call("agent_orchestrate", { tasks }),
      shell("sh fmt.sh"),
      say("Formatted."),
      say("Done."),
    );
    const editor = await world.connect();
    await editor.prompt("go");
    assert.deepEqual(
      [world.read("a.md"), world.read("src/b.js"), world.exists("c")],
      ["one\n", "two  \n", false],
    );
    assert.match(
      world.provider.everything(),
      /may change only \*\.md\. Reverted: (c\/d, src\/b\.js|src\/b\.js, c\/d)\./,
    );
    assert.match(editor.notices().join(), /outside its paths[^]*src\/b\.js.*\/redo/);
    await editor.prompt("/undo yes");
    assert.equal(world.git("status", "--porcelain"), "");
  });

  describe("of a background job", () => {
    /** Rewrites `a.txt` each time that the test asks for it. */
    const FORMATTER =
      "echo watching; while :; do if [ -e go ]; then sed -i 's/  */ /g' a.txt; rm go; fi; sleep 0.01; done";
    const format = (world: World) => {
      world.write("go", "");
      return eventually(() => !world.exists("go"));
    };

    it("holds an uncommitted file that a formatter rewrites after the turn, and asks first", async () => {
      const world = await createWorld({ files: { "a.txt": "old\n" }, git: true, settings });
      world.write("a.txt", "my    work\n");
      const editor = await world.connect();
      await callTools(world, editor)("shell_command", { command: FORMATTER, background: true });
      await format(world);
      assert.equal(world.read("a.txt"), "my work\n");
      await editor.prompt("/undo");
      assert.match(editor.forms[0].message, /a\.txt/);
      assert.equal(world.read("a.txt"), "my work\n");
      await editor.prompt("/undo yes");
      assert.equal(world.read("a.txt"), "my    work\n");
      // What the undo itself wrote is not taken for the job's.
      assert.match((await editor.prompt("/undo yes")).text, /nothing to undo/);
    });

    it("keeps its changes apart from the edits around them, and survives a crash", async () => {
      const world = await createWorld({ files: { "a.txt": "one    1\ntwo\n" }, settings });
      const editor = await world.connect();
      world.provider.reply(
        shell(FORMATTER, { background: true }),
        () => format(world).then(() => edit("a.txt", "two", "two    2")),
        say("Done."),
      );
      await editor.prompt("go");
      await format(world);
      assert.equal(world.read("a.txt"), "one 1\ntwo 2\n");
      await editor.kill();
      await world.run(["-p", "/undo yes"]);
      assert.equal(world.read("a.txt"), "one    1\ntwo\n");
    });
  });

  describe("past its budget", () => {
    const BIG = randomBytes(2 * MB);
    const create = async (Permissions = {}) => {
      const world = await createWorld({
        files: { ".gitignore": "data/\n", "tracked.bin": BIG, "clean.sh": "rm -rf data tracked.bin" },
        git: true,
        settings: { Application: { Git, Permissions, Undo: { copyBudgetMB: 1 } } },
      });
      world.write("data/sets/big.bin", BIG);
      world.write("data/small.txt", "small\n");
      return world;
    };

    it("makes the rest read-only, says why, and still holds tracked files", async () => {
      const world = await create();
      const before = snapshot(world.root);
      const editor = await world.connect();
      const run = (command: string) => callTools(world, editor)("shell_command", { command });
      await run("sh -c 'd=data; mv $d/sets sets || mv $d elsewhere' 2>&1 | cat");
      assert.equal(world.exists("data/sets/big.bin"), true);
      await editor.prompt("/undo yes");
      assert.match(
        await run("sh clean.sh"),
        /Read-only, because undo could not restore it: data\/sets\/big\.bin \(2 MB, .*`allowWrite`/,
      );
      assert.deepEqual(["data/small.txt", "tracked.bin"].map(world.exists), [false, false]);
      await editor.prompt("/undo yes");
      assert.deepEqual(snapshot(world.root), before);
    });

    it("does not tell the model the name of a hidden file", async () => {
      const world = await create();
      world.write(".stemcodeignore", "big.bin\n");
      const command = "sh clean.sh 2>/dev/null || echo attempt to write a readonly database";
      const result = await callTools(world, await world.connect())("shell_command", { command });
      assert.match(result, /could not restore it: a hidden file \(2 MB/);
    });

    it('asks every time, whatever the rules allow, with the path and "cannot be undone"', async () => {
      const rules = [{ mode: "Allow", tools: [], patterns: [] }];
      const world = await create({ auto_approve_all_tools: true, shell_default: "Allow", rules });
      const answers = ["reject", "reject", "once"];
      const editor = await world.connect({ approve: () => answers.shift() });
      for (const step of [
        shell("echo x >> data/sets/big.bin"),
        shell("sh clean.sh", { unsandboxed: true }),
        shell("sh clean.sh", { allowWrite: ["data"] }),
      ]) {
        assert.ok(world.bytes("data/sets/big.bin").equals(BIG));
        world.provider.reply(step, ...(answers[0] === "once" ? [say("Done.")] : []));
        await editor.prompt("go");
        const approval = editor.approvals.at(-1);
        assert.match(JSON.stringify(approval), /data\/sets\/big\.bin \(2 MB, [^)]*\) cannot be undone/);
        assert.ok(!approval.options.some(({ kind }) => kind === "allow_always"));
      }
      assert.deepEqual([editor.approvals.length, world.exists("data")], [3, false]);
    });

    it("lets only --yes answer for the user, also without a sandbox", async () => {
      const world = await create({ auto_approve_all_tools: true, sandboxMode: "danger-full-access" });
      world.provider.reply(shell("sh clean.sh"), say("Done."), shell("sh clean.sh"), say("Done."));
      await world.run(["-p", "go"]);
      assert.match(world.provider.results()[0]!, /^Denied: .*big\.bin.*cannot be undone/);
      assert.equal(world.exists("data"), true);
      await world.run(["-y", "-p", "go"]);
      assert.equal(world.exists("data"), false);
    });

    it("does not run without a sandbox on an approval that an added file has made untrue", async () => {
      const world = await create({ sandboxMode: "danger-full-access" });
      fs.rmSync(world.path("data/sets/big.bin"));
      const editor = await world.connect({ approve: () => world.write("data/late.bin", BIG) });
      const result = await callTools(world, editor)("shell_command", { command: "sh clean.sh" });
      assert.match(result, /^Not run: undo could not restore data\/late\.bin/);
      assert.equal(world.exists("data/late.bin"), true);
    });
  });

  describe("on a full disk", () => {
    beforeEach(function () {
      needSmallDisk(this);
    });

    // The larger file needs more than the room that the journal sets aside, so its step is recorded only later.
    for (const size of [100, 600_000]) {
      it(`restores ${size} bytes once there is room, and never undoes the turn before instead`, async () => {
        const notes = randomBytes(size);
        const world = await createWorld({ files: { "notes.txt": notes }, settings });
        const disk = await moveToSmallDisk(world, 6);
        const path = (name: string) => join(disk.root, name);
        const editor = await disk.connect();
        world.provider.reply(call("file_write", { path: "earlier.txt", content: "kept" }), say("Done."));
        await editor.prompt("first");
        // With the disk full, the turn may end before the model is asked again.
        let isFilling = true;
        world.provider.reply(shell("rm notes.txt; yes > out.log"), () => ((isFilling = false), say("Done.")));
        await editor.prompt("second").catch(() => {});
        assert.equal(isFilling, false);
        assert.ok(fs.statSync(path("out.log")).size > 3 * MB);

        await editor.prompt("/undo yes").catch(() => {});
        assert.equal(fs.existsSync(path("earlier.txt")), true);
        if (!fs.existsSync(path("notes.txt"))) {
          fs.rmSync(path("out.log"));
          await editor.prompt("/undo yes");
        }
        assert.ok(fs.readFileSync(path("notes.txt")).equals(notes));
        assert.equal(fs.existsSync(path("earlier.txt")), true);
      });
    }

    it("makes a file read-only that the disk has no room to copy", async () => {
      const files = { "big.bin": randomBytes(4 * MB), "clean.sh": "rm big.bin" };
      const world = await createWorld({ files, settings });
      const disk = await moveToSmallDisk(world, 7);
      const use = callTools(world, await disk.connect());
      assert.match(
        await use("shell_command", { command: "sh clean.sh" }),
        /big\.bin \(4 MB, no room on the disk/,
      );
      assert.match(await use("file_delete", { path: "big.bin" }), /no copy of big\.bin could be kept/);
      assert.equal(fs.existsSync(join(disk.root, "big.bin")), true);
    });
  });
});
