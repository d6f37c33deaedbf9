import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { delimiter, join } from "node:path";
import { needSandbox } from "../support/programs.ts";
import { call, edit, say, shell } from "../support/scripted-provider.ts";
import { createWorld } from "../support/world.ts";

const optionsOf = (approval) => approval.options.map(({ optionId }) => optionId);
const rejectWithReason = () => ({
  outcome: { outcome: "selected", optionId: "reject" },
  _meta: { reason: "no" },
});

describe("approvals", () => {
  before(function () {
    needSandbox(this);
  });

  it("take two answers of `always` for a typical task", async () => {
    const files = {
      "a.js": "one",
      "b.js": "one",
      "c.js": "one",
      "package.json": '{"scripts":{"test":"! grep one a.js b.js c.js"}}',
    };
    const world = await createWorld({ files, git: true });
    const editor = await world.connect({ approve: () => "always" });
    world.provider.reply(
      shell("ls && git status && grep -rn one . --include='*.js' | head"),
      shell("npm test"),
      ...["a.js", "b.js", "c.js"].map((name) => edit(name, "one", "two")),
      shell(`cd ${world.root} && npm test 2>&1 | tail -5; git diff --stat`),
      say("Done."),
    );
    await editor.prompt("go");
    assert.deepEqual(
      editor.approvals.map(({ options }) => options[1].name),
      ["Always allow npm test", "Always allow edits"],
    );
    assert.deepEqual(editor.outcomes(), ["done", "failed", "done", "done", "done", "done"]);
    assert.match(world.provider.results().at(-1), /3 files changed/);
  });

  it("say each thing once, starting with what a line destroys", async () => {
    const world = await createWorld({ files: { a: "" } });
    const editor = await world.connect({ approve: rejectWithReason });
    world.provider.reply(
      shell("touch b; rm a"),
      shell("one; two; three; four; five"),
      shell("npm run dev", { network: true }),
      shell("FOO=1 make"),
      shell("echo > b; echo > c"),
      say("Done."),
    );
    await editor.prompt("go");
    assert.deepEqual(
      editor.approvals.map(({ _meta }) => _meta.stemcode.reason),
      [
        "`rm` deletes files. `touch` needs approval.",
        "`one`, `two`, `three` and 2 more need approval.",
        "`npm run dev` needs approval to use the network.",
        "`make` and the variable `FOO` need approval.",
        "Changing b and c needs approval.",
      ],
    );
  });

  it("let no compound command slip through with nobody to ask", async () => {
    const world = await createWorld({
      settings: { Application: { Permissions: { shell: { allow: { commands: ["ls"] } } } } },
    });
    const lines = ["ls && touch x", "ls $(touch x)", "ls > x", "ls\ntouch x"];
    world.provider.reply(...lines.map((line) => shell(line)), say("Done."));
    const { result, stderr } = await world.json(["-p", "go"]);
    assert.deepEqual([result.denied.length, world.exists("x")], [4, false]);
    assert.match(stderr, /--yes/);
  });

  it("are answered by --yes, except for a deny, a secret and leaving the sandbox or workspace", async () => {
    const settings = { Application: { Permissions: { shell: { deny: { commands: ["mkdir"] } } } } };
    const world = await createWorld({ files: { "old.txt": "", ".env": "A=short" }, settings });
    world.provider.reply(
      shell("rm old.txt"),
      shell("mkdir x"),
      shell("cat .env"),
      shell("touch ../x", { unsandboxed: true }),
      call("file_write", { path: "../x", content: "" }),
      shell("echo > ../x"),
      say("Done."),
    );
    const { result } = await world.json(["-y", "-p", "go"]);
    assert.deepEqual([result.denied.length, ...["old.txt", "x", "../x"].filter(world.exists)], [4]);
  });

  it("cannot make the plan profile write through the shell", async () => {
    const world = await createWorld();
    world.provider.reply(shell(`python3 -c 'open("x", "w")'`), shell("ls"), say("Done."));
    await world.run(["-y", "--profile", "plan", "--sandbox-mode", "danger-full-access", "-p", "go"]);
    assert.match(
      world.provider.results().join("\n"),
      /^(Denied: The plan profile is read-only.*|\[exit code 0\]\n\[It ran on a throwaway copy.*)\n\[exit code 0\]$/,
    );
    assert.ok(!world.exists("x"));
  });

  it("keep a secret file from the provider, whichever tool looks", async () => {
    // Too short for redaction, so only the policy and the sandbox stand in the way.
    const world = await createWorld({
      files: { ".env": "A=CANARY1", "keys/id_rsa": "CANARY2", "notes/a": "CANARY3" },
    });
    execFileSync("ln", ["-s", "keys/id_rsa", world.path("link")]);
    const editor = await world.connect({ approve: rejectWithReason });
    await editor.prompt("/deny read notes/");
    world.provider.reply(
      shell("grep -R CANARY ."),
      call("text_search", { query: "CANARY" }),
      shell("cat link"),
      call("file_read", { path: "link" }),
      say("Done."),
    );
    await editor.prompt("go");
    assert.doesNotMatch(world.provider.everything(), /CANARY\d/);
    assert.equal(editor.approvals.length, 2);
  });

  it("hold a relative denial inside the workspace, whatever the folders above it are called", async () => {
    const rules = [{ tools: ["read"], patterns: ["project"], mode: "Deny" }];
    const files = { "a.txt": "open", "project/b.txt": "closed" };
    const world = await createWorld({ files, settings: { Application: { Permissions: { rules } } } });
    world.provider.reply(
      call("file_read", { path: "a.txt" }),
      call("file_read", { path: "project/b.txt" }),
      say("Done."),
    );
    await world.run(["Read"]);
    assert.match(world.provider.results()[0], /open/);
    assert.doesNotMatch(world.provider.results()[1], /closed/);
  });

  it("follow /allow and /deny, which /rules lists in order with their sources", async () => {
    const settings = {
      Application: { Permissions: { rules: [{ tools: ["edit"], patterns: ["*.lock"], mode: "Deny" }] } },
    };
    const world = await createWorld({ settings });
    const editor = await world.connect({ approve: rejectWithReason });
    const command = async (text) => (await editor.prompt(text)).text;
    await command("/allow bash touch *");
    await command('/deny shell_command "touch b"');
    assert.match(await command("/allow edit"), /A deny still wins/);
    assert.match(await command("/allow bsh"), /no tool or tag "bsh". Did you mean "bash"/);
    assert.match(
      await command("/rules"),
      /Deny shell_command for touch b +this session\nDeny edit for \*.lock +\S+agent-profile.json\nAllow edit +this session\nAllow bash for touch \* +this session\nAllow file_read +default/,
    );
    const write = (path) => call("file_write", { path, content: "" });
    world.provider.reply(
      shell("touch a"),
      shell("touch b"),
      write("c"),
      write("d.lock"),
      say("Done."),
      shell("touch e"),
      say("Done."),
    );
    await editor.prompt("go");
    assert.match(await command("/permissions"), /shell_default +Ask[^]*override +Allow edit/);
    await command("/permissions reset");
    await editor.prompt("again");
    assert.deepEqual(
      [["a", "b", "c", "d.lock", "e"].filter(world.exists), editor.approvals.length],
      [["a", "c"], 1],
    );
    assert.match(await command("/setup-sandbox"), /^The sandbox works/);
  });

  if (process.platform !== "linux") return;

  it("fail closed where the sandbox does not work", async () => {
    const world = await createWorld();
    world.write(
      "bin/bwrap",
      "#!/bin/sh\necho 'bwrap: No permissions to create a new namespace' >&2; exit 1\n",
      world.base,
    );
    chmodSync(join(world.base, "bin/bwrap"), 0o755);
    const env = { PATH: join(world.base, "bin") + delimiter + process.env.PATH };
    world.provider.reply(
      shell("touch a"),
      say("No."),
      shell("touch b"),
      say("Done."),
      shell("touch c"),
      shell("touch d"),
      say("Done."),
    );
    assert.match((await world.run(["-y", "-p", "go"], { env })).stderr, /--sandbox-mode danger-full-access/);
    await world.run(["-y", "--sandbox-mode", "danger-full-access", "-p", "go"], { env });
    const editor = await world.connect({ env, approve: () => "always" });
    await editor.prompt("go");
    assert.deepEqual(["a", "b", "c", "d"].filter(world.exists), ["b", "c", "d"]);
    assert.deepEqual(editor.approvals.map(optionsOf), [["once", "always", "reject", "project"]]);
    assert.match(
      (await editor.prompt("/setup-sandbox")).text,
      /No permissions to create a new namespace[^]*user namespaces/,
    );
  });

  describe("with a preview", () => {
    before(function () {
      if (execFileSync("bwrap", ["--help"], { encoding: "utf8" }).includes("--overlay")) return;
      console.log("      needs bubblewrap 0.11 or later: micromamba install -c conda-forge bubblewrap");
      this.skip();
    });
    const files = {
      "a.txt": "one\n",
      "same.txt": "same\n",
      "dir/old.txt": "old\n",
      "dir/sub/deep.txt": "deep\n",
      "run.sh": "",
      ".gitignore": "*.log\n",
    };
    const line =
      "rm -r dir; mkdir dir; echo new > dir/new.txt; echo two >> a.txt; touch same.txt; chmod +x run.sh; echo x > out.log; git tag v1; echo run | tee -a /tmp/count $CARGO_HOME/count; cat /tmp/count $CARGO_HOME/count | wc -l";

    async function preview(answer) {
      const world = await createWorld({ files, git: true });
      const editor = await world.connect({
        approve: (request) => (optionsOf(request).includes("preview") ? "preview" : answer),
      });
      world.provider.reply(shell(line), ...(answer === "once" ? [say("Done.")] : []));
      await editor.prompt("go");
      return { world, shown: editor.approvals[1].toolCall.content };
    }

    it("show what a command would do, and leave no trace of a rejected one", async () => {
      const { world, shown } = await preview("reject");
      const changes = [
        "changed a.txt",
        "created out.log",
        "changed run.sh (mode 644 to 755)",
        "created dir/new.txt",
        "deleted dir/old.txt",
        "deleted dir/sub/deep.txt",
        "changed git's own data",
      ];
      const text = shown.map((item) => item.content?.text ?? "").join("\n");
      assert.match(shown[1].content.text, /^Preview: 2 files created, 2 files changed, 2 files deleted\. /);
      assert.ok(text.includes(`\nrun\n2\n\`\`\`\n\`\`\`\n${changes.join("\n")}`), text);
      assert.deepEqual(
        shown.find((item) => item.type === "diff"),
        { type: "diff", path: world.path("a.txt"), oldText: "one\n", newText: "one\ntwo\n" },
      );
      assert.deepEqual([world.git("status", "--porcelain", "--ignored"), world.git("tag")], ["", ""]);
    });

    it("run an accepted one once, for real", async () => {
      const { world } = await preview("once");
      assert.deepEqual(
        [world.read("a.txt"), world.git("tag"), world.provider.results()],
        ["one\ntwo\n", "v1", ["run\n2\n[exit code 0]"]],
      );
    });
  });
});
