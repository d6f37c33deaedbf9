import assert from "node:assert/strict";
import { existsSync, mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { afterTest } from "../support/cleanup.ts";
import type { EditorOptions } from "../support/editor.ts";
import { eventually } from "../support/wait.ts";
import { BUSY_REPOSITORY, describeTree, runScript } from "../support/git-state.ts";
import { needSandbox } from "../support/programs.ts";
import { edit, say, shell } from "../support/scripted-provider.ts";
import { createWorld, type WorldOptions } from "../support/world.ts";

const settings = { Application: { Git: { AutoCommitAfterAiChanges: false } } };
const PRUNE = "git reflog expire --expire=now --all && git gc -q --prune=now";

/** Each line, and what `/diff` says about it. */
const LINES: Record<string, [line: string, said: RegExp][]> = {
  "branches, tags, the index and the stash": [
    ["git stash drop", /Removed "On main: work 3" from the stash/],
    [
      "git reset -q --hard && git stash drop 'stash@{1}' && git stash pop",
      /Removed "On main: work 3", "On main: work 2" from the stash/,
    ],
    [
      "git stash clear && git branch -D feature && git tag -d v1",
      /Deleted the branch feature[^]*Deleted the tag v1/,
    ],
    ["git add -A", /Changed what is staged for 2 files/],
    [
      "git checkout -- . && git commit -q --amend -m Amended",
      /Replaced 1 commit on main with 1, ending in "Amended"/,
    ],
    [
      "git switch -qc new && git commit -qam Mine",
      /Added the commit "Mine" to the new branch new[^]*Switched from main to new/,
    ],
    ["git remote remove origin && git branch -m feature feature/x", /Changed the repository's settings/],
    [
      `git reset -q --hard HEAD~ && git tag -d v1 light && git branch -D clash && ${PRUNE}`,
      /Took 1 commit off main/,
    ],
  ],
  "merges and rebases": [
    ["git reset -q --hard && git merge clash", /Started a merge, which is still in progress/],
    ["git reset -q --hard && git rebase feature", /Replaced 1 commit on main with 2/],
    ["git reset -q --hard && git rebase clash", /Started a rebase/],
  ],
  "whole repositories, submodules and worktrees": [
    ["rm -rf .git && git init", /Replaced the repository/],
    ["rm -rf lib/.git && git add -f lib", /Deleted the repository in lib/],
    ["rm -rf lib", /Deleted the repository in lib/],
    ["mv lib moved", /Moved the repository from lib to moved/],
    ["git clone -q lib copy", /Created a repository in copy/],
    ["git worktree remove --force trees/side && git branch -D side", /Deleted the worktree side/],
    ["git worktree add -q trees/other -b other", /Created the worktree other/],
    [
      "git -C sub commit -q --allow-empty -m Inner",
      /Added the commit "Inner" to main \(in the submodule sub\)/,
    ],
    ["git rm -qf sub && rm -rf .git/modules", /Deleted the repository in the submodule sub/],
  ],
};

const SMALL_REPOSITORY = `git init -q; echo 1 > a.txt; echo 1 > b.txt; git add .; git commit -qm One
  git init -q --bare ../origin.git; git remote add origin ../origin.git; git push -qu origin main`;

async function open(setUp: string, options: EditorOptions & Pick<WorldOptions, "settings"> = {}) {
  const world = await createWorld({ settings: options.settings ?? settings });
  const user = (script: string) => runScript(script, world.root, world.env).trim();
  user(setUp);
  const editor = await world.connect(options);
  return {
    world,
    editor,
    user,
    state: () => describeTree(world.root, world.env),
    subjects: (ref = "HEAD") => world.git("log", "--format=%s", ref).split("\n"),
    command: async (text: string) => (await editor.prompt(text)).text,
    /** One turn, with a command for each line. */
    run: async (...lines: string[]) => {
      world.provider.reply(...lines.map((line) => shell(line)), say("Done."));
      await editor.prompt("go");
    },
  };
}

describe("undo and git", () => {
  before(function () {
    needSandbox(this);
  });

  for (const [subject, lines] of Object.entries(LINES)) {
    it(`says what commands did to ${subject}, and undoes and redoes it`, async () => {
      const { run, command, state } = await open(BUSY_REPOSITORY);
      const before = state();
      for (const [line, said] of lines) {
        await run(line);
        const after = state();
        const diff = await command("/diff");
        assert.match(diff, said);
        assert.doesNotMatch(diff, /possibly/);
        assert.match(await command("/undo yes"), /Undid the turn/, line);
        await command("/redo");
        assert.deepEqual(state(), after, line);
        await command("/undo yes");
        assert.deepEqual(state(), before, line);
      }
    }).timeout(240_000);
  }

  it("restores a dropped stash under a newer one, and leaves the turn before alone", async () => {
    const { world, editor, run, user } = await open(
      `${SMALL_REPOSITORY}; echo 2 > a.txt; git stash -qm old`,
      {
        answer: () => "yes",
      },
    );
    world.provider.reply(edit("b.txt", "1", "edited"), say("Done."));
    await editor.prompt("go");
    await run("git stash drop");
    user("echo 3 > a.txt; git stash -qm new -- a.txt; git gc -q --prune=now");
    await editor.prompt("/undo");
    assert.match(editor.forms[0].message, /Removed "On main: old" from the stash/);
    assert.equal(
      user("git stash list --format=%gs; git show stash@{1}:a.txt"),
      "On main: new\nOn main: old\n2",
    );
    assert.equal(world.read("b.txt"), "edited\n");
  });

  it("keeps both tips from gc, without a ref of its own", async () => {
    const { run, command, user, subjects } = await open(
      `${SMALL_REPOSITORY}; git commit -q --allow-empty -m Two`,
    );
    await run("echo staged > a.txt && git add a.txt && echo 3 > a.txt", "git commit -qa --amend -m Three");
    user(PRUNE);
    await command("/undo yes");
    assert.deepEqual(subjects("--all"), ["Two", "One"]);
    user(PRUNE);
    await command("/redo");
    assert.deepEqual(subjects("--all"), ["Three", "One"]);
    assert.equal(user("git status --short; git fsck --no-dangling 2>&1; git show HEAD:a.txt"), "3");
  });

  it("asks before it moves a branch that the user has moved since, and redo brings their commit back", async () => {
    const { editor, run, command, user, subjects } = await open(SMALL_REPOSITORY, { answer: () => "yes" });
    await run("echo 2 > a.txt && git commit -qam Agent");
    user("echo 2 > b.txt; git commit -qam Mine");
    assert.match(await command("/undo"), /Left alone[^]*"Agent"[^]*\/undo force/);
    assert.match(
      editor.forms[0].message,
      /will not be restored:\s+- Added the commit "Agent" to main.*has moved since/,
    );
    assert.deepEqual(subjects(), ["Mine", "Agent", "One"]);
    await command("/undo force");
    assert.deepEqual([subjects(), user("cat a.txt b.txt")], [["One"], "1\n2"]);
    user(PRUNE);
    await command("/redo");
    assert.deepEqual([subjects(), user("git status --short")], [["Mine", "Agent", "One"], ""]);
  });

  it("never takes back a commit that was pushed, but does take back a pull", async () => {
    const args = ["--sandbox-mode", "danger-full-access"];
    const { run, command, user, subjects } = await open(SMALL_REPOSITORY, { args });
    await run(
      "echo 2 > a.txt && git commit -qam Sent && git push -q",
      "git commit -q --allow-empty -m Local",
    );
    assert.match(await command("/undo yes force"), /Left alone[^]*Pushed to origin\/main[^]*/);
    assert.deepEqual([subjects(), user("git status --short")], [["Sent", "One"], "M a.txt"]);

    user("git reset -q --hard HEAD~");
    await run("git pull -q");
    await command("/undo yes");
    assert.deepEqual(subjects(), ["One"]);

    await run("git pull -q && git commit -q --allow-empty -m Later");
    user("git push -q");
    assert.match(await command("/undo yes force"), /it was pushed/);
    assert.deepEqual(subjects(), ["Later", "Sent", "One"]);
  });

  it("does not claim what the user does in git while a command runs", async () => {
    const { world, run, command, user } = await open(
      `${SMALL_REPOSITORY}; git worktree add -q ../other -b other; echo '*.flag' > .git/info/exclude`,
    );
    async function during(line: string, script: string) {
      const running = run(`${line}; touch up.flag; until [ -e go.flag ]; do sleep 0.02; done; rm *.flag`);
      await eventually(() => world.exists("up.flag"));
      user(`${script}; touch go.flag`);
      await running;
    }
    await during("touch c.txt", "git tag first");
    assert.doesNotMatch(await command("/diff"), /first/);

    await during("git branch agent", "git tag mine; git -C ../other commit -q --allow-empty -m Elsewhere");
    const diff = await command("/diff");
    assert.match(diff, /Created the branch agent\n.*Created the tag mine \(possibly not by the agent\)/);
    assert.doesNotMatch(diff, /Elsewhere/);
    await command("/undo certain");
    assert.equal(
      user("git for-each-ref --format='%(refname:short)' refs/heads refs/tags"),
      "main\nother\nfirst\nmine",
    );

    await during("git tag agent", "git add c.txt; git config my.key kept");
    await command("/undo yes certain");
    assert.equal(user("git diff --cached --name-only; git config my.key; git tag -l agent"), "c.txt\nkept");
  });

  it("keeps what the user has staged and configured since", async () => {
    const { run, command, user } = await open(`${SMALL_REPOSITORY}; echo 2 > a.txt; echo 2 > b.txt`);
    await run("git add a.txt && git config core.abbrev 9");
    user("git add b.txt; git config my.key kept");
    await command("/undo yes");
    assert.equal(
      user("git diff --cached --name-only; git config my.key; git config core.abbrev || true"),
      "b.txt\nkept",
    );
  });

  it("asks before it sets aside a new repository that the user has committed to", async () => {
    const { run, command, user, subjects } = await open(SMALL_REPOSITORY);
    await run("rm -rf .git && git init");
    user("git commit -q --allow-empty -m Fresh");
    assert.match(await command("/undo yes"), /Replaced the repository.*changed since/);
    await command("/undo force");
    assert.deepEqual(subjects(), ["One"]);
    await command("/redo");
    assert.deepEqual(subjects(), ["Fresh"]);
  });

  it("restores a large repository's files, whose only copies were in the .git that went with them", async () => {
    const { world, run, command, user } = await open(
      `truncate -s 33M large; echo 1 > c.txt; sleep 0.1; ${SMALL_REPOSITORY}; git update-index --refresh`,
    );
    await run("rm -rf .git c.txt && git init");
    await command("/undo yes");
    assert.deepEqual([world.read("c.txt"), user("git status --short; git log --format=%s")], ["1\n", "One"]);
  });

  it("brings back objects that a command deleted from under the branches", async () => {
    const { run, command, state } = await open(
      `${SMALL_REPOSITORY}; git gc -q; git commit -q --allow-empty -m Two`,
    );
    const before = state();
    await run("rm .git/objects/pack/*", "git switch -c other");
    assert.notDeepEqual(state(), before);
    assert.match(await command("/undo yes"), /Undid the turn/);
    assert.deepEqual(state(), before);
  });

  it("restores a repository that was deleted just before StemCode was killed", async () => {
    const { world, editor, state } = await open(SMALL_REPOSITORY);
    const before = state();
    world.provider.reply(shell("rm -rf .git && sleep 60"));
    editor.prompt("go").catch(() => {});
    await eventually(() => !world.exists(".git"));
    await editor.kill();
    await world.run(["-p", "/undo yes"]);
    assert.deepEqual(state(), before);
  });

  it("restores a repository when the journal is on another disk", async function () {
    if (!existsSync("/dev/shm")) this.skip();
    const home = mkdtempSync("/dev/shm/stemcode-test-");
    afterTest(() => rmSync(home, { recursive: true, force: true }));
    const { world, run, command, state } = await open(SMALL_REPOSITORY, { env: { STEMCODE_HOME: home } });
    assert.notEqual(statSync(home).dev, statSync(world.root).dev);
    const before = state();
    await run("rm -rf .git && git init");
    await command("/undo yes");
    assert.deepEqual(state(), before);
  });

  it("keeps a pack that it cannot copy read-only, and asks before a command deletes it", async function () {
    if (!existsSync("/dev/shm")) this.skip();
    const home = mkdtempSync("/dev/shm/stemcode-test-");
    afterTest(() => rmSync(home, { recursive: true, force: true }));
    writeFileSync(
      `${home}/agent-profile.json`,
      JSON.stringify({ Application: { Undo: { copyBudgetMB: 1 } } }),
    );
    const { world, editor, run, command, state } = await open(
      `${SMALL_REPOSITORY}; head -c 2000000 /dev/urandom > big; git add big; git commit -qm Big; git rm -q big
      git commit -qm Gone; git gc -q; git gc -q`,
      { env: { STEMCODE_HOME: home } },
    );
    const before = state();
    await run("git commit -q --allow-empty -m More && find .git -type f -delete");
    assert.match(world.provider.results().at(-1)!, /\.pack.*busy/);
    await command("/undo yes");
    assert.deepEqual(state(), before);
    assert.doesNotMatch(JSON.stringify(editor.approvals), /cannot be undone/);
    await run("rm -rf .git && git init");
    assert.match(
      JSON.stringify(editor.approvals.at(-1)),
      /\.pack.*cannot be undone|cannot be undone.*\.pack/,
    );
  });

  it("tells a one-shot run what it did to git, and a later process takes that back", async () => {
    const world = await createWorld({ git: true, settings });
    world.provider.reply(shell("git tag v1"), say("Done."));
    assert.match(
      (await world.run(["-y", "-p", "go"])).stderr,
      /In git: Created the tag v1\. To take it back/,
    );
    assert.equal((await world.run(["-p", "/undo"])).code, 1);
    assert.equal(world.git("tag"), "v1");
    await world.run(["-p", "/undo yes"]);
    assert.equal(world.git("tag"), "");
  });

  it("offers to remove the commit that a turn was auto-committed in", async () => {
    const world = await createWorld({ files: { "a.txt": "1\n" }, git: true });
    world.provider.reply(edit("a.txt", "1", "2"), say("Done."), say("fix: count to two"));
    await world.run(["-y", "-p", "go"]);
    assert.equal(world.git("log", "--format=%s"), "fix: count to two\nStart");
    const editor = await world.connect({ answer: () => "commit" });
    await editor.prompt("/undo");
    assert.match(editor.forms[0].message, /fix: count to two/);
    assert.deepEqual([world.git("log", "--format=%s"), world.git("status", "--short")], ["Start", ""]);
    await editor.prompt("/redo");
    assert.deepEqual(
      [world.git("log", "-1", "--format=%s"), world.git("status", "--short")],
      ["fix: count to two", ""],
    );
  });
});
