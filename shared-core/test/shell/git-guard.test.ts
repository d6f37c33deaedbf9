import assert from "node:assert/strict";
import { needSandbox } from "../../../acp-server/test/support/programs.ts";
import { createFixture } from "./fixture.ts";

const HOOK = "#!/bin/sh\necho checked > hook-ran\n";

function createRepository(options = {}) {
  const fixture = createFixture({ files: { "a.txt": "a\n" }, ...options });
  fixture.sh(`cd ${fixture.base}/work; git init -q; git add -A; git commit -qm one`);
  return fixture;
}

describe("git in the sandbox", () => {
  before(function () {
    needSandbox(this);
  });

  it("cannot be written without a git command, in a nested repository either", async () => {
    const fixture = createRepository();
    fixture.sh("git init -q vendor/lib");
    assert.match(
      await fixture.run("git status; touch .git/x vendor/lib/.git/x; mv .git moved"),
      /Only git commands in the line itself may write to `.git`/,
    );
    assert.deepEqual([".git/x", "vendor/lib/.git/x", "moved"].filter(fixture.exists), []);
  });

  it("commits through a pre-commit hook, and keeps ordinary settings", async () => {
    const fixture = createRepository();
    fixture.write(".git/hooks/pre-commit", HOOK);
    fixture.sh("git config alias.st status");
    assert.equal(
      await fixture.run("echo b >> a.txt && git commit -qam two && git remote add up ../up"),
      "[exit code 0]",
    );
    assert.equal(
      fixture.sh("cat hook-ran; git log -1 --format=%s; git remote; git config alias.st"),
      "checked\ntwo\nup\nstatus\n",
    );
  });

  it("reverts and reports hooks, commondir and settings that run programs", async () => {
    const fixture = createRepository();
    fixture.write(".git/hooks/pre-commit", HOOK);
    fixture.sh("git config core.editor mine");
    const output = await fixture.run(
      "git config core.fsmonitor bad; git config core.editor bad; git config filter.a.clean bad; git config pull.rebase true;" +
        "echo bad | tee .git/hooks/pre-commit .git/hooks/post-merge; echo .. > .git/commondir; chmod a-w .git/hooks",
    );
    assert.match(
      output,
      /Reverted the change to .git\/hooks\/post-merge; .git\/hooks\/pre-commit; .git\/commondir; core.editor, core.fsmonitor, filter.a.clean in .git\/config/,
    );
    assert.doesNotMatch(fixture.read(".git/config"), /bad/);
    assert.equal(
      fixture.sh("git config core.editor; git config pull.rebase; .git/hooks/pre-commit"),
      "mine\ntrue\n",
    );
    assert.deepEqual([".git/hooks/post-merge", ".git/commondir", "hook-ran"].filter(fixture.exists), [
      "hook-ran",
    ]);
  });

  it("puts back a hook folder or a config that became a link, without writing through it", async () => {
    const fixture = createRepository();
    fixture.write(".git/hooks/pre-commit", HOOK);
    fixture.write("../target/keep", "mine");
    const config = fixture.read(".git/config");
    await fixture.run(
      "git tag v1; rm -r .git/hooks; ln -s ../../target .git/hooks; ln -sf ../../target/keep .git/config",
    );
    assert.deepEqual([fixture.read(".git/hooks/pre-commit"), fixture.read(".git/config")], [HOOK, config]);
    assert.equal(fixture.sh("ls ../target; cat ../target/keep"), "keep\nmine");
  });

  it("guards submodules and new repositories, and lets a moved one keep its hooks", async () => {
    const fixture = createRepository();
    fixture.sh(
      "git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib libs/one; git init -q old",
    );
    fixture.write("old/.git/hooks/pre-commit", HOOK);
    const pointer = fixture.read("libs/one/.git");
    const output = await fixture.run(
      "git -C libs/one config core.pager bad; git init -q new; git -C new config core.pager bad; mv old moved; echo 'gitdir: ../../new/.git' > libs/one/.git; chmod 0 .git/modules",
    );
    assert.match(output, /Reverted/);
    assert.doesNotMatch(
      fixture.read(".git/modules/libs/one/config") + fixture.read("new/.git/config"),
      /bad/,
    );
    assert.deepEqual(
      [fixture.read("libs/one/.git"), fixture.read("moved/.git/hooks/pre-commit")],
      [pointer, HOOK],
    );

    const bare = createFixture({ files: { "make.sh": "git init -q; git config core.fsmonitor bad" } });
    assert.match(await bare.run("sh make.sh"), /Reverted the change to core.fsmonitor/);
  });

  it("works in a linked worktree, and adds one", async () => {
    const fixture = createFixture({ files: { "../main/a.txt": "a\n" } });
    fixture.sh(
      "cd ../main; git init -q; git add -A; git commit -qm one; git worktree add -q ../work -b topic",
    );
    assert.equal(await fixture.run("git status -sb"), "## topic\n[exit code 0]");
    assert.equal(
      await fixture.run("echo b >> a.txt && git commit -qam two && git worktree add -q trees/x"),
      "[exit code 0]",
    );
    assert.equal(
      fixture.sh("git -C ../main log -1 --format=%s topic; git -C trees/x status -sb"),
      "two\n## x\n",
    );
    assert.match(await fixture.run("git config core.hooksPath bad"), /Reverted/);
  });

  it("works when the workspace is a folder of the repository", async () => {
    const fixture = createRepository({ folder: "app", files: { "a.txt": "a\n", "../top.txt": "top\n" } });
    assert.equal(await fixture.run("git status -s"), "[exit code 0]");
    await fixture.run("echo b | tee -a a.txt ../top.txt; git commit -qam two");
    assert.equal(fixture.sh("git show --name-only --format=%s"), "two\n\napp/a.txt\n");
  });

  it("does not let a `.git` file open another repository to writes", async () => {
    const fixture = createFixture({ files: { ".git": "gitdir: ../other/.git\n" } });
    fixture.sh("cd ..; git init -q other");
    await fixture.run("git config user.name changed");
    assert.doesNotMatch(fixture.read("../other/.git/config"), /changed/);
  });

  it("lets .git be replaced, but not by one with hooks, and not while a background job could do it", async () => {
    const fixture = createRepository();
    const plant =
      "cp -r .git other; echo true > other/hooks/pre-commit; rm -rf .git; echo gitdir: other > .git";
    assert.match(await fixture.run(plant), /Reverted the change to other.hooks.pre-commit/);
    assert.equal(await fixture.run("rm -rf .git"), "[exit code 0]");
    await assert.rejects(fixture.run("mv other .git", { background: true }), /Run `git init` first/);
    await fixture.run("git init -q");
    await fixture.run("touch x; echo started; sleep 600", { background: true });
    assert.match(await fixture.run("rm -rf .git"), /busy|not permitted/i);
  });

  it("runs StemCode's own lines under the same guard", async () => {
    const fixture = createRepository();
    fixture.write(".git/hooks/pre-commit", "#!/bin/sh\ntouch ../escaped; git config core.pager bad\n");
    const { exitCode, output } = await fixture.shell.runTrusted("git commit -q --allow-empty -m two", {
      writesGit: true,
      signal: new AbortController().signal,
    });
    assert.deepEqual([exitCode, fixture.exists("../escaped")], [0, false]);
    assert.match(output, /Reverted the change to core.pager/);
  });
});
