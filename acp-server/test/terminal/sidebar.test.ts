import assert from "node:assert/strict";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { edit, say } from "../support/scripted-provider.ts";
import { createWorld } from "../support/world.ts";
import { held, startUi } from "./ui.ts";

const READY = "[^]*Esc closes";
const after = (pattern: RegExp) => new RegExp(pattern.source + READY);

describe("the git sidebar", () => {
  it("opens, stages, unstages and discards exactly the selected file", async function () {
    const world = await createWorld({ git: true, files: { "*.txt": "star\n", "b.txt": "one\n" } });
    world.write("*.txt", "mine\n");
    world.write("b.txt", "two\n");
    world.write("new file.txt", "fresh\n");
    const ui = await startUi(this, world);
    ui.keys("F7");
    await ui.shows(after(/Git: main[^]*› M \*\.txt[^]*\+mine/));
    ui.keys("Enter");
    await ui.shows(after(/\n {2}\+mine\n/));
    ui.keys("M-s");
    await ui.shows(after(/Staged: 1 file/));
    assert.equal(world.git("diff", "--cached", "--name-only"), "*.txt");
    ui.keys("M-s");
    await ui.shows(after(/Changed: 3 files/));

    ui.keys("M-d");
    await ui.answer(/Discard your changes to \*\.txt/, "Enter");
    await ui.shows(after(/Changed: 3 files/));
    ui.keys("M-d");
    await ui.answer(/Discard your changes/, "Down", "Enter");
    const [, copy] = await ui.shows(after(/git show (\w+)[^]*Changed: 2 files/));
    assert.deepEqual(
      [world.read("*.txt"), world.read("b.txt"), world.git("show", copy!)],
      ["star\n", "two\n", "mine"],
    );
    ui.keys("Down", "M-d");
    await ui.answer(/Delete the untracked file new file\.txt/, "Down", "Enter");
    await ui.shows(after(/Changed: 1 file/));
    assert.equal(world.exists("new file.txt"), false);
  });

  it("lists queued work, and keeps an approval back while a commit message is typed", async function () {
    const world = await createWorld({ git: true, files: { "a.txt": "one\n" } });
    world.write("b.txt", "mine\n");
    world.git("add", "b.txt");
    const ui = await startUi(this, world);
    const proposal = held({ text: "Proposing.", ...edit("a.txt", "one", "two") });
    world.provider.reply(proposal.step, say("Done."), say("Also done."));
    await ui.send("go");
    await ui.shows(/Steer this turn/);
    await ui.queue("then this");
    await ui.shows(/1 queued/);
    ui.keys("F7");
    await ui.shows(after(/Queued work.*\n.*running: go.*\n.*1\. then this/));
    ui.keys("M-c");
    await ui.answer(/Commit message/);
    proposal.release();
    await ui.shows(/Proposing\./);
    await ui.send("any day");
    await ui.shows(/Committed \w+ any day/);
    assert.equal(world.read("a.txt"), "one\n");
    await ui.answer(/Edit a\.txt/, "y");
    await ui.shows(after(/Also done[^]*M a\.txt/));
  });

  it("makes and switches branches, pushes and pulls, and reports a hook that refuses", async function () {
    const world = await createWorld({ git: true, files: { "a.txt": "one\n" } });
    const remote = join(world.base, "remote.git");
    world.git("init", "-q", "--bare", remote);
    world.git("remote", "add", "origin", remote);
    const ui = await startUi(this, world, { columns: 60 });
    ui.keys("F7");
    await ui.shows(after(/Nothing has changed/));
    ui.keys("M-b");
    await ui.answer(/Switch to which branch/, "topic");
    await ui.answer(/“topic”/, "Enter");
    await ui.shows(after(/Git: topic/));
    ui.keys("M-o");
    await ui.answer(/Publish topic/, "Enter");
    await ui.shows(after(/Git: topic → origin\/topic/));

    const ahead = world.git(
      "-C",
      remote,
      "commit-tree",
      "-p",
      "topic",
      "-m",
      "From elsewhere",
      "topic^{tree}",
    );
    world.git("-C", remote, "update-ref", "refs/heads/topic", ahead);
    ui.keys("M-p");
    await ui.shows(after(/Commits\n.*From elsewhere/));
    assert.equal(world.git("rev-parse", "HEAD"), ahead);

    world.write("a.txt", "two\n");
    world.git("add", "a.txt");
    world.write(".git/hooks/pre-commit", "#!/bin/sh\necho lint says no; exit 1\n");
    chmodSync(world.path(".git/hooks/pre-commit"), 0o755);
    ui.keys("M-b");
    await ui.answer(/Switch to which branch/, "main");
    await ui.answer(/› main.*\n.*“main”/, "Enter");
    await ui.shows(after(/Git: main[^]*Staged/));
    ui.keys("M-c");
    await ui.answer(/Commit message/);
    await ui.send("My words");
    await ui.shows(after(/lint says no\n {2}Not committed: My words/));
  });
});
