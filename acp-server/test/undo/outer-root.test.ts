import assert from "node:assert/strict";
import { describeTree, runScript } from "../support/git-state.ts";
import { needSandbox } from "../support/programs.ts";
import { say, shell } from "../support/scripted-provider.ts";
import { callTools } from "../support/tool-calls.ts";
import { createWorld } from "../support/world.ts";

const settings = { Application: { Git: { AutoCommitAfterAiChanges: false } } };
const ADDS = /Approving adds that folder/;

/** A session in `app`, of a repository whose branch `other` differs in `app` and in `lib`. */
async function openInApp(files: Record<string, string> = {}, approve = () => "once") {
  const world = await createWorld({
    files: { "app/a.txt": "1\n", "lib/l.txt": "1\n", ...files },
    git: true,
    settings,
  });
  const script =
    "git switch -qc other; echo 2 | tee app/a.txt lib/l.txt; git commit -qam Other; git switch -q main";
  runScript(script, world.root, world.env);
  const editor = await world.connect({ approve });
  await editor.newSession({ cwd: world.path("app") });
  const callTool = callTools(world, editor);
  return {
    world,
    editor,
    run: (command: string) => callTool("shell_command", { command }),
    /** The approvals that would add a folder to the workspace. */
    widenings: () =>
      editor.approvals.map((request) => JSON.stringify(request)).filter((text) => ADDS.test(text)),
  };
}

describe("a workspace that is one folder of a larger project", () => {
  before(function () {
    needSandbox(this);
  });

  it("asks once to add the repository, and then switches, merges and stashes whole, and undoes each", async () => {
    const { world, editor, run, widenings } = await openInApp();
    await run("git switch -qc mine && git checkout -- . && git commit -q --allow-empty -m Mine");
    assert.equal(widenings().length, 0);
    for (const [line, lib] of [
      ["git switch other", "2\n"],
      ["git merge other -m Merged", "2\n"],
      ["git stash", "1\n"],
    ] as const) {
      if (line === "git stash") world.write("lib/l.txt", "unsaved\n");
      const before = describeTree(world.root, world.env);
      assert.match(await run(line), /exit code 0/);
      assert.deepEqual([world.read("lib/l.txt"), world.git("status", "--short")], [lib, ""]);
      await editor.prompt("/undo yes");
      assert.deepEqual(describeTree(world.root, world.env), before, line);
    }
    assert.equal(widenings().length, 1);
  });

  it("refuses before it starts when nobody can be asked, even with --yes", async () => {
    const { world } = await openInApp();
    const before = describeTree(world.root, world.env);
    world.provider.reply(shell("git merge other"), say("Done."));
    const { stderr } = await world.run(["-y", "-p", "go"], { cwd: world.path("app") });
    assert.ok(stderr.includes(`Start StemCode in ${world.root}`), stderr);
    assert.deepEqual(describeTree(world.root, world.env), before);
  });

  it("never adds a repository that holds the home folder", async () => {
    const { world } = await openInApp();
    world.provider.reply(shell("git stash"), say("Done."));
    await world.run(["-y", "-p", "go"], { cwd: world.path("app"), env: { HOME: world.root } });
    assert.match(world.provider.results().at(-1)!, /Denied.*holds your home folder/);
  });

  it("installs an npm workspace whole", async () => {
    const { world, run, widenings } = await openInApp({
      "package.json": '{"workspaces":["app","lib"]}',
      "app/package.json": '{"name":"app","version":"1.0.0","dependencies":{"lib":"1.0.0"}}',
      "lib/package.json": '{"name":"lib","version":"1.0.0"}',
    });
    assert.match(await run("npm install --offline --no-audit"), /exit code 0/);
    assert.deepEqual(
      [widenings().length, world.exists("package-lock.json"), world.read("node_modules/lib/l.txt")],
      [1, true, "1\n"],
    );
  });

  it("knows the workspaces of pnpm, Cargo, uv and Go, and which folders belong to them", async () => {
    const { world, editor, widenings } = await openInApp(
      {
        "package.json": '{"workspaces":["packages/*"]}',
        "app/package.json": "{}",
        "pnpm-workspace.yaml": "packages: [app]\n",
        "Cargo.toml": '[workspace]\nmembers = ["app"]\nexclude = ["app/alone"]\n',
        "app/Cargo.toml": "[package]\n",
        "app/alone/Cargo.toml": "[package]\n",
        "pyproject.toml": '[tool.uv.workspace]\r\nmembers = [\r\n  "a*",\r\n]\r\n',
        "app/pyproject.toml": "[project]\n",
        "go.work": "use ./app\n",
      },
      () => "reject",
    );
    const asks = {
      "pnpm add x": 1,
      "cargo +nightly test": 1,
      "uv sync": 1,
      "go work sync": 1,
      "git co other": 1,
    };
    const stays = {
      "npm install": 0,
      "pnpm test": 0,
      "cargo fmt": 0,
      "cd alone && cargo build": 0,
      "go test": 0,
    };
    for (const [line, count] of Object.entries({ ...asks, ...stays })) {
      const before = widenings().length;
      world.provider.reply(shell(line));
      await editor.prompt("go");
      assert.equal(widenings().length - before, count, line);
    }
  });
});
