import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { contentOf, edit, say, shell } from "../support/scripted-provider.ts";
import { needSandbox } from "../support/programs.ts";
import { eventually } from "../support/wait.ts";
import { createWorld, type World } from "../support/world.ts";

const RISKY = { Application: { Permissions: { auto_approve_all_tools: true } } };
const files = { "a.txt": "one\n", ".stemcode/agent-profile.json": JSON.stringify(RISKY) };
const read = (folder: string) => fs.readFileSync(join(folder, "a.txt"), "utf8");
const isTrusted = async (world: World, cwd: string) =>
  !/would run or allow/.test((await world.run(["trust"], { cwd })).stdout);

/** A trusted workspace with one session, which changed `a.txt`. */
async function createUsedWorld() {
  const world = await createWorld({ files });
  await world.run(["trust"]);
  world.provider.reply(edit("a.txt", "one", "1"), say("Done."));
  const { result } = await world.json(["-p", "First"]);
  return { world, id: result.session.id as string, renamed: join(world.base, "renamed") };
}

describe("a checkout", () => {
  it("keeps its sessions, journal and trust through a rename, and leaves none to copies or to its old name", async () => {
    const { world, id, renamed } = await createUsedWorld();
    const copy = join(world.base, "copy");
    fs.cpSync(world.root, copy, { recursive: true, preserveTimestamps: true });
    fs.renameSync(world.root, renamed);
    fs.cpSync(renamed, world.root, { recursive: true, preserveTimestamps: true });

    // The strangers are opened first, before anything has seen the new name.
    const editor = await world.connect();
    for (const cwd of [world.root, copy]) {
      assert.deepEqual((await editor.request("session/list", { cwd })).sessions, []);
      assert.match((await world.run(["-p", "/undo yes"], { cwd })).stdout, /nothing to undo/);
      assert.equal(await isTrusted(world, cwd), false);
    }
    const { sessions } = await editor.request("session/list", { cwd: renamed });
    assert.deepEqual(
      sessions.map(({ sessionId, cwd }) => [sessionId, cwd]),
      [[id, renamed]],
    );
    assert.equal(await isTrusted(world, renamed), true);

    world.provider.reply(say("Here."));
    await world.run(["--continue", "-p", "Second"], { cwd: renamed });
    const told = world.provider.requests
      .at(-1)
      .messages.map((message) => (message.content ? contentOf(message) : ""));
    assert.match(told.join("\n"), /First[^]*Workspace: \S+renamed[^]*Second/);
    await world.run(["--continue", "-p", "/undo yes"], { cwd: renamed });
    assert.deepEqual([renamed, world.root, copy].map(read), ["one\n", "1\n", "1\n"]);
    assert.deepEqual(fs.readdirSync(renamed, { recursive: true, encoding: "utf8" }).sort(), [
      ".stemcode",
      ...Object.keys(files).sort(),
    ]);
  });

  it("is found by --session under a new name, and never swapped for the folder that took the old one", async () => {
    const { world, id, renamed } = await createUsedWorld();
    fs.renameSync(world.root, renamed);
    world.write("a.txt", "1\n");
    await world.run(["--session", id, "-p", "/undo yes"]);
    assert.deepEqual([renamed, world.root].map(read), ["one\n", "1\n"]);

    fs.renameSync(renamed, join(world.userHome, "far"));
    fs.mkdirSync(renamed);
    assert.match(
      (await world.run(["--session", id, "-p", "/redo"])).stderr,
      /was moved or deleted. Say where/,
    );
    await world.run(["--session", id, "-p", "/redo"], { cwd: join(world.userHome, "far") });
    assert.equal(read(join(world.userHome, "far")), "1\n");
  });

  it("gives nothing to a folder that is made again after it was deleted", async () => {
    const { world } = await createUsedWorld();
    fs.rmSync(world.root, { recursive: true });
    for (const [name, text] of Object.entries(files)) world.write(name, text);
    assert.match((await world.run(["--continue", "-p", "Again"])).stderr, /no earlier session/);
    assert.equal(await isTrusted(world, world.root), false);
  });

  it("takes over what 0.1.0 stored under the hash of its path", async () => {
    const { world, renamed } = await createUsedWorld();
    const hash = createHash("sha256").update(world.root).digest("hex").slice(0, 16);
    for (const stored of [`sessions/${hash}`, `journal/v1/${hash}`, `trust/${hash}.json`])
      assert.ok(fs.existsSync(join(world.home, stored)), stored);
    // That version kept no records of checkouts, and its journals did not name their folder.
    fs.rmSync(join(world.home, "checkouts"), { recursive: true });
    const sessions = join(world.home, "journal/v1", hash, "sessions");
    const log = join(sessions, fs.readdirSync(sessions)[0]!, "log.jsonl");
    fs.writeFileSync(log, fs.readFileSync(log, "utf8").replace(/^\{"type":"format".*$/m, ""));

    assert.match((await world.run(["--continue", "-p", "/diff"])).stdout, /\+1/);
    fs.renameSync(world.root, renamed);
    await world.run(["--continue", "-p", "/undo yes"], { cwd: renamed });
    assert.deepEqual([read(renamed), await isTrusted(world, renamed)], ["one\n", true]);
  });

  it("recovers a command that a crash cut short, after a rename", async function () {
    needSandbox(this);
    const world = await createWorld({ files: { "a.txt": "one\n" } });
    const editor = await world.connect();
    world.provider.reply(shell("echo 1 > a.txt; sleep 60"));
    editor.prompt("go").catch(() => {});
    await eventually(() => world.read("a.txt") === "1\n");
    await editor.kill();
    const renamed = join(world.base, "renamed");
    fs.renameSync(world.root, renamed);
    world.write("a.txt", "a stranger's\n");
    await world.run(["-p", "/undo yes"], { cwd: renamed });
    assert.deepEqual([renamed, world.root].map(read), ["one\n", "a stranger's\n"]);
  });

  it("shares its project's trust with git's worktrees, but not with a folder that only claims to be one", async () => {
    const world = await createWorld({ files, git: true });
    const [tree, impostor] = [join(world.base, "tree"), join(world.base, "impostor")];
    await world.run(["trust"]);
    world.git("worktree", "add", "-q", tree);
    fs.cpSync(tree, impostor, { recursive: true });
    assert.deepEqual([await isTrusted(world, tree), await isTrusted(world, impostor)], [true, false]);
  });
});
