import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { need, needSandbox } from "../support/programs.ts";
import { say } from "../support/scripted-provider.ts";
import { openTerminal, stemcode } from "../support/tmux.ts";
import { createWorld } from "../support/world.ts";

describe("the General commands", () => {
  it("/tooloutput beats the setting, and auto gives way to it", async () => {
    const world = await createWorld({ settings: { Application: { Tools: { toolOutput: "full" } } } });
    const editor = await world.connect();
    const shown = () =>
      editor.of("session_info_update").flatMap((update) => update._meta?.stemcode.toolOutput ?? []);
    await editor.until(() => shown().length > 0);
    await editor.prompt("/tooloutput COMPACT");
    await editor.prompt("/tooloutput auto");
    assert.deepEqual(shown(), ["full", "compact", "full"]);
    assert.match((await editor.prompt("/tooloutput loud")).meta.failure, /compact, full or auto/);
  });

  it("/setting leads to the command of a topic, by picker or by argument", async () => {
    const answers = ["tools", "full"];
    const editor = await (await createWorld()).connect({ answer: () => answers.shift() });
    assert.equal((await editor.prompt("/setting")).text, "Tool output is full.");
    assert.equal((await editor.prompt("/setting tools compact")).text, "Tool output is compact.");
    assert.equal(
      (await editor.prompt("/setting permissions")).text,
      (await editor.prompt("/permissions")).text,
    );
    assert.match((await editor.prompt("/setting colour")).meta.failure, /one of: .*tools/);
  });

  it("/reload names the files that it found", async () => {
    const world = await createWorld();
    const editor = await world.connect();
    assert.doesNotMatch((await editor.prompt("/reload")).text, /AGENTS\.md/);
    world.write("AGENTS.md", "Be brief.");
    world.write(".stemcode/agent-profile.json", {});
    assert.match((await editor.prompt("/reload")).text, /agent-profile\.json[^]*AGENTS\.md/);
  });

  it("/version agrees with --version", async () => {
    const world = await createWorld();
    const version = (await world.run(["--version"])).stdout.trim();
    assert.ok((await world.run(["/version"])).stdout.startsWith(`StemCode ${version} on Node`));
  });
});

describe("--doctor", () => {
  it("passes a sound set-up, after a real request", async function () {
    needSandbox(this);
    const world = await createWorld({ git: true });
    world.provider.reply(say("yes"));
    const { code, stdout } = await world.run(["--doctor"]);
    assert.equal(code, 0);
    for (const name of ["Provider", "Settings", "Sandbox", "Git", "MCP"])
      assert.ok(stdout.includes(`✓ ${name}`), stdout);
  });

  it("gives each fault with its cure, and fails", async () => {
    const world = await createWorld({
      settings: {
        Application: { Tools: { toolOuptut: "full" } },
        mcpServers: { gone: { command: "no-such-server" } },
      },
    });
    world.provider.reply({ status: 401 });
    const { code, stderr } = await world.run(["--doctor", "--sandbox-mode", "danger-full-access"]);
    assert.equal(code, 1);
    for (const row of [
      /✗ Provider.*Correct STEMCODE_API_KEY/,
      /! Settings.*toolOuptut.*toolOutput/,
      /! Sandbox.*workspace-write/,
      /! Git.*git init/,
      /✗ MCP.*no-such-server.*mcpServers\.gone/,
    ])
      assert.match(stderr, row);
  });
});

describe("the command line's help", () => {
  it("fits 24 rows of 80 columns", async () => {
    const lines = (await (await createWorld()).run(["--help"])).stdout.trimEnd().split("\n");
    assert.ok(lines.length < 24 && lines.every((line) => line.length <= 80), lines.join("\n"));
  });

  for (const [shell, start] of [
    ["bash", "bash --norc -i"],
    ["zsh", "zsh -f -i"],
  ] as const) {
    it(`completes options, values and subcommands in ${shell}`, async function () {
      need(this, shell, `apt-get install ${shell}`);
      const terminal = openTerminal(this, await createWorld(), start);
      const prepare = shell === "zsh" ? "autoload compinit; compinit -uD; " : "";
      terminal.keys(`${prepare}source <(${stemcode("completions", shell)}); PS1="ready$((1 + 1)) "`, "Enter");
      await terminal.see(/ready2/);
      terminal.keys("stemcode --sand", "Tab", "read", "Tab");
      await terminal.see(/stemcode --sandbox-mode read-only/);
      terminal.keys("C-u", "stemcode tru", "Tab");
      await terminal.see(/stemcode trust/);
    });
  }

  it("completes in fish", async function () {
    need(this, "fish", "apt-get install fish");
    const { env } = await createWorld();
    const script = `${stemcode("completions", "fish")} | source; complete -C "stemcode --thinking o"; complete -C "stemcode tru"`;
    assert.equal(execFileSync("fish", ["-c", script], { env, encoding: "utf8" }), "off\non\ntrust\n");
  });
});
