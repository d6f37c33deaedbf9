// What a clumsy model does in an ordinary session, where the journal, git, secrets and auto-commit meet.
import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { describeTree, runScript } from "../support/git-state.ts";
import { needSandbox } from "../support/programs.ts";
import { call, edit, say, shell, type Step } from "../support/scripted-provider.ts";
import { eventually } from "../support/wait.ts";
import { createWorld, type World, type WorldOptions } from "../support/world.ts";

const LINES = "one\n2\n3\n4\n5\n6\n7\nlast\n";
const files = {
  "a.txt": LINES,
  "b.txt": "two\n",
  "package.json": '{"name":"p","version":"1.0.0"}\n',
  ".gitignore": "data/\nnode_modules/\n.env\n",
};
const EDIT = edit("a.txt", "one", "1");

const sh = (world: World, script: string) => runScript(script, world.root, world.env);
const committed = (world: World) => world.git("show", "--name-status", "--no-renames", "--format=");
const status = (world: World) => world.git("status", "--porcelain", "--no-renames");

async function start(options: WorldOptions = {}) {
  const world = await createWorld({ git: true, ...options, files: { ...files, ...options.files } });
  const editor = await world.connect();
  async function turn(...steps: (string | Step)[]) {
    world.provider.reply(
      ...steps.map((step) => (typeof step === "string" ? shell(step) : step)),
      say("Done."),
    );
    await editor.prompt("go");
    return world.provider.results().at(-1)!;
  }
  return { world, editor, turn };
}

describe("in an everyday session", () => {
  beforeEach(function () {
    needSandbox(this);
  });

  describe("auto-commit", () => {
    it("takes what the agent staged, and leaves staged what is not its work", async () => {
      const { world, editor, turn } = await start();
      world.write("scratch.txt", "mine\n");
      await turn(EDIT, "git mv b.txt é.txt", "echo x > gone.txt", "git add -A", "rm gone.txt");
      world.provider.reply(say("Rename"));
      await editor.send("session/close");
      assert.equal(committed(world), 'M\ta.txt\nD\tb.txt\nA\t"\\303\\251.txt"');
      assert.equal(status(world), "AD gone.txt\nA  scratch.txt");
    });

    it("stops at what the user staged over the agent's", async () => {
      const { world, editor, turn } = await start();
      await turn(EDIT, "git add a.txt && git rm -q --cached b.txt");
      sh(world, "echo mine >> a.txt; git add a.txt");
      await editor.send("session/close");
      assert.match(editor.notices().at(-1)!, /already staged \(a.txt\)/);
    });

    it("takes the files that the agent stopped tracking, keeps them on the disk, and is undone", async () => {
      const { world, editor, turn } = await start();
      sh(world, "echo DB_PW=Xk29fjq0Lm3v > .env; git add -f .env; git commit -qm Oops; echo mine >> b.txt");
      const before = describeTree(world.root, world.env);
      await turn(
        edit(".gitignore", "data/", "data/\nb.txt"),
        "git rm -q --cached b.txt .env && git rm -q a.txt",
        "echo new > a.txt",
      );
      world.provider.reply(say("Untrack"));
      await editor.send("session/close");
      assert.equal(committed(world), "D\t.env\nM\t.gitignore\nM\ta.txt\nD\tb.txt");
      assert.deepEqual([status(world), world.read("b.txt"), world.exists(".env")], ["", "two\nmine\n", true]);
      await world.run(["-p", "/undo yes commit"]);
      assert.deepEqual(describeTree(world.root, world.env), before);
    });

    it("never tracks a file again in order to leave another staged", async () => {
      const { world, editor, turn } = await start();
      world.write("scratch.txt", "mine\n");
      await turn(EDIT, "git add -A && git rm -q --cached b.txt");
      world.provider.reply(say("Untrack"));
      await editor.send("session/close");
      assert.match(
        editor.notices().at(-1)!,
        /stop tracking b.txt in a commit that leaves scratch.txt staged/,
      );
      assert.equal(status(world), "M  a.txt\nD  b.txt\nA  scratch.txt\n?? b.txt");
    });

    it("leaves out the user's files that went through the stash and came back", async () => {
      const { world, editor, turn } = await start({ env: { CI: "1" } });
      sh(world, "echo mine >> b.txt; echo mine > notes.txt; rm package.json");
      await turn(EDIT, "git stash -qu", "git stash pop -q");
      world.provider.reply(say("Fix"));
      await editor.send("session/close");
      assert.equal(committed(world), "M\ta.txt");
      assert.equal(status(world), " M b.txt\n D package.json\n?? notes.txt");
    });

    for (const [name, change] of [
      ["added", "echo mine >> a.txt"],
      ["removed", "sed -i /last/d a.txt"],
    ]) {
      it(`never takes a line that the user ${name}, which the stash merged into the agent's edit`, async () => {
        const { world, editor, turn } = await start({ env: { CI: "1" } });
        sh(world, change!);
        await turn("git stash -q", EDIT, "git add a.txt && git stash pop -q");
        await editor.send("session/close");
        assert.match(editor.notices().at(-1)!, /your own uncommitted work is also in a.txt/);
      });
    }

    it("makes no commit unasked with a backup of ignored or untracked files", async () => {
      const { world, editor, turn } = await start({ files: { "data/app.db": "rows\n" }, env: { CI: "1" } });
      world.write("notes.txt", "mine\n");
      await turn(
        "cp -r data old && cp notes.txt notes.bak && cp b.txt c.txt && tar czf all.tgz data",
        "head data/app.db > sample.txt",
      );
      await editor.send("session/close");
      assert.match(
        editor.notices().at(-1)!,
        /asked about all.tgz, notes.bak, old\/app.db, sample.txt \(copied from ignored or untracked files\)\./,
      );
    });

    it("takes a change that the agent committed and then took back", async () => {
      const { world, editor, turn } = await start();
      await turn(EDIT, "git commit -qam Try", edit("a.txt", "1\n", "one\n"));
      world.provider.reply(say("Back"));
      await editor.send("session/close");
      assert.deepEqual([world.git("log", "-1", "--format=%s"), status(world)], ["Back", ""]);
    });
  });

  it("a secret stays hidden after a restart, when only a copy of its file is left", async () => {
    const { world, editor, turn } = await start({ files: { ".env": "DB_PW=Xk29fjq0Lm3v\n" } });
    await turn(shell("cp .env notes.txt", { allowRead: [".env"] }));
    await editor.kill();
    fs.rmSync(world.path(".env"));
    world.provider.reply(call("file_read", { path: "notes.txt" }), say("Done."));
    await world.run(["-p", "go"]);
    assert.match(world.provider.results().at(-1)!, /DB_PW=\[REDACTED/);
    assert.match((await world.run(["-p", "/diff"])).stdout, /\+DB_PW=\[REDACTED/);
  });

  it("undo keeps a file that came through /tmp, unless the turn made it", async () => {
    const { world, editor, turn } = await start({ files: { "node_modules/p/patch.js": "only copy\n" } });
    fs.utimesSync(world.path("node_modules/p/patch.js"), 1e9, 1e9);
    await turn(
      "mv node_modules/p/patch.js /tmp/; echo made > /tmp/made.txt",
      "mv /tmp/patch.js /tmp/made.txt .",
    );
    assert.match((await editor.prompt("/undo yes")).text, /`patch.js`: .* the only copy/);
    assert.deepEqual(["patch.js", "made.txt"].map(world.exists), [true, false]);
  });

  it("undo says how to get back a folder that a tool rebuilds", async () => {
    const { world, editor, turn } = await start({ files: { "node_modules/p/index.js": "p\n" } });
    await turn("rm -r node_modules b.txt");
    assert.match(
      (await editor.prompt("/undo yes")).text,
      /`node_modules`: a tool makes this folder.*install again/,
    );
    assert.equal(world.read("b.txt"), "two\n");
  });

  it("a .stemcode folder that a job creates is reported and undone", async () => {
    const { world, editor, turn } = await start();
    const make = "mkdir .stemcode; echo {} > .stemcode/agent-profile.json; touch made";
    world.write("job.sh", `echo ready; until [ -e data ]; do sleep 0.05; done; ${make}; sleep 600`);
    await turn(shell("sh job.sh", { background: true }));
    fs.mkdirSync(world.path("data"));
    await eventually(() => world.exists("made"));
    await editor.prompt("/undo yes");
    assert.match(editor.notices().join(), /\.stemcode\b.* appeared while a background command ran/);
    assert.equal(world.exists(".stemcode"), false);
  });

  it("a script can write to git once the model asks, and undo takes that back", async () => {
    const { world, editor, turn } = await start({
      files: { "tag.sh": "git tag v9\n", "hook.sh": "echo true > .git/hooks/pre-commit\n" },
    });
    const before = describeTree(world.root, world.env);
    assert.match(await turn("sh tag.sh"), /ask again with `allowWrite: \[".git"\]`/);
    assert.match(await turn("sh hook.sh"), /git's hooks and settings.*`unsandboxed`/);
    await turn(shell("sh tag.sh; sh hook.sh", { allowWrite: [".git"] }), "npm version patch");
    assert.deepEqual([world.git("tag"), world.exists(".git/hooks/pre-commit")], ["v1.0.1\nv9", false]);
    await editor.prompt("/undo yes");
    assert.deepEqual(describeTree(world.root, world.env), before);
  });

  it("undo takes back what a job outside the sandbox did in git after the turn", async () => {
    const { world, editor, turn } = await start();
    world.git("branch", "old");
    const job = "echo ready; until [ -e ../go ]; do sleep 0.05; done; git branch -qD old; sleep 600";
    await turn(shell(job, { background: true, unsandboxed: true }));
    world.write("go", "", world.base);
    await eventually(() => world.git("branch", "--list", "old") === "");
    assert.match(
      (await editor.prompt("/undo yes")).text,
      /Deleted the branch old.*\(possibly not by the agent\)/,
    );
    assert.equal(world.git("branch", "--list", "old"), "  old");
  });

  it("/undo says that a crashed command is missing, before it takes back the turn before", async () => {
    const { world, editor, turn } = await start();
    await turn(EDIT);
    world.provider.reply(shell("rm b.txt && sleep 600"));
    editor.prompt("go").catch(() => {});
    await eventually(() => !world.exists("b.txt"));
    await editor.kill();
    const stored = fs.readdirSync(world.home, { recursive: true, encoding: "utf8" });
    fs.rmSync(
      join(
        world.home,
        stored.find((name) => name.endsWith("manifest.jsonl"))!,
      ),
    );
    const { code, stdout, stderr } = await world.run(["-p", "/undo"]);
    assert.match(stdout + stderr, /record of changes is damaged/);
    assert.deepEqual([code, world.read("a.txt")[0]], [1, "1"]);
  });

  it('a custom tool asks with "cannot be undone" beside a file that has no copy', async () => {
    const wipe = { command: "rm", args: ["-r", "data"], approvalMode: "auto" };
    const { world, editor, turn } = await start({
      files: { "data/big.bin": new Uint8Array(2 * 1024 ** 2) },
      settings: { Application: { Undo: { copyBudgetMB: 1 } }, customTools: { wipe } },
    });
    await turn(call("custom__wipe"));
    assert.match(JSON.stringify(editor.approvals), /data\/big\.bin \(2 MB, [^)]*\) cannot be undone/);
    assert.equal(world.exists("data"), false);
  });

  it("a long first copy is announced with its size, while the approval is still open", async () => {
    const world = await createWorld({ git: true, files: { ...files, "data/big.bin": "" } });
    fs.truncateSync(world.path("data/big.bin"), 130 * 1024 ** 2);
    const isAnnounced = () => editor.notices().some((text) => text.startsWith("Copying 130 MB of large"));
    const hasClone = () =>
      fs
        .readdirSync(world.home, { recursive: true, encoding: "utf8" })
        .some((name) => /copies.\w{32}$/.test(name));
    const editor = await world.connect({
      approve: () => eventually(() => isAnnounced() || hasClone()).then(() => "reject"),
    });
    world.provider.reply(shell("touch c.txt"));
    await editor.prompt("go");
    // A file system with clones has nothing to wait for.
    assert.ok(isAnnounced() || canClone(world));
  });
});

function canClone(world: World): boolean {
  try {
    fs.copyFileSync(world.path("a.txt"), join(world.base, "clone"), fs.constants.COPYFILE_FICLONE_FORCE);
    return true;
  } catch {
    return false;
  }
}
