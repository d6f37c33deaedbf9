import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { HOOK_EVENTS } from "../../../shared-core/src/config/extension-settings.ts";
import { call, calls, edit, say, shell } from "../support/scripted-provider.ts";
import { eventually } from "../support/wait.ts";
import { createWorld } from "../support/world.ts";
import { isRunning, readExamples, readLines, script, SETTINGS } from "./support.ts";

const withHooks = (rules: object[], rest = {}) => ({ Application: { Hooks: { rules } }, ...rest });
const write = (path: string, content: string): [string, unknown] => ["file_write", { path, content }];

describe("hooks", () => {
  it("run the example in the docs, once the workspace is trusted", async () => {
    const world = await createWorld({ files: readExamples("extensions.md", "Hooks and the audit log") });
    world.provider.reply(calls(write("db/migrations/0.sql", "x")), say("ok"));
    const { stderr } = await world.run(["-y", "go"]);
    assert.match(stderr, /not trusted[^]*On before_file_write, the hook migrations runs "echo Applied/);
    assert.ok(world.exists("db/migrations/0.sql"));

    await world.run(["trust"]);
    world.provider.reply(
      calls(write("db/migrations/1.sql", "x"), write("a $(touch b).js", "let = = 1"), write("c.js", "")),
      say("ok"),
    );
    await world.run(["-y", "go"]);
    const [blocked, broken, clean] = world.provider.results();
    assert.match(
      blocked,
      /Blocked by a hook.*"migrations" exited with code 1.\nApplied migrations never change/,
    );
    assert.match(broken, /^Created[^]*"syntax" exited with code 1[^]*SyntaxError/);
    assert.doesNotMatch(clean, /hook/);
    assert.deepEqual([world.exists("db/migrations/1.sql"), world.exists("b")], [false, false]);
  });

  it("run for every event, with its facts on stdin and in the environment", async () => {
    const log =
      'echo "$STEMCODE_HOOK_EVENT|$STEMCODE_TOOL_NAME|${STEMCODE_PATH##*/}|$STEMCODE_SHELL_COMMAND|$STEMCODE_SHELL_EXIT_CODE|$STEMCODE_API_KEY" >> ../env; cat >> ../stdin; echo noise';
    const settings = withHooks([{ events: HOOK_EVENTS, command: log }], { memory: { lessonsEnabled: true } });
    const world = await createWorld({ files: { "a.txt": "one\n" }, settings });
    world.provider.reply(
      call("file_read", { path: "a.txt" }),
      call("text_search", { query: "one" }),
      edit("a.txt", "one", "two"),
      call("file_delete", { path: "a.txt" }),
      shell("exit 3"),
      call("file_write", { path: ".git/x", content: "" }),
      call("lesson_memory", { action: "save", trigger: "a", problem: "b", lesson: "c" }),
      call("agent_delegate", { agent: "explore", task: "look" }),
      say("found"),
      say("ok"),
      { status: 400 },
    );
    const editor = await world.connect({ args: ["-y"] });
    await editor.prompt("go");
    await assert.rejects(editor.prompt("again"), /400/);

    const around = (tool, subject, actions, exit = "") => [
      ...["tool_call", ...actions].map((action) => `before_${action}|${tool}|${subject}||`),
      ...[...actions, "tool_call"].map((action) => `after_${action}|${tool}|${subject}|${exit}|`),
    ];
    assert.deepEqual(readLines(join(world.base, "env")), [
      "before_task_start|||||",
      ...around("file_read", "a.txt|", ["file_read"]),
      ...around("text_search", "project|", ["file_search"]),
      ...around("search_and_replace", "a.txt|", ["file_write"]),
      ...around("file_delete", "a.txt|", ["file_delete"]),
      ...around("shell_command", "|exit 3", ["shell_command"], "3"),
      "after_shell_failure|shell_command||exit 3|3|",
      "after_tool_failure|shell_command||exit 3|3|",
      "on_permission_denied|file_write|x|||",
      ...around("lesson_memory", "lessons.jsonl|", ["file_write", "memory_write", "memory_save"]),
      ...around("agent_delegate", "|", ["agent_delegate"]),
      "after_task_complete||lessons.jsonl|||",
      "before_task_start|||||",
      "after_task_failed|||||",
    ]);
    const facts = readLines(join(world.base, "stdin")).map((line) => JSON.parse(line));
    const { turnId, toolCallId, ...read } = facts.find(({ event }) => event === "after_file_read");
    assert.deepEqual([facts[0].prompt, facts[0].turnId, typeof toolCallId], ["go", turnId, "string"]);
    assert.deepEqual(read, {
      version: 1,
      event: "after_file_read",
      sessionId: editor.sessionId,
      workspacePath: world.root,
      path: world.path("a.txt"),
      paths: [world.path("a.txt")],
      toolName: "file_read",
      profile: "build",
      arguments: { path: "a.txt" },
      status: "done",
      result: "1\tone",
    });
  });

  it("block when they fail, hang or cannot start, and see each command of a line", async () => {
    const settings = withHooks([
      {
        event: "Before_Shell_Command",
        shellCommandPatterns: ["touch"],
        command: "yes no | head -c 1000000; exit 2",
      },
      { event: "before_file_read", timeoutSeconds: 0.2, command: "sleep 600" },
      { event: "before_file_search", command: "./missing", args: [] },
    ]);
    const world = await createWorld({ files: { "a.txt": "CANARY" }, settings });
    world.provider.reply(
      calls(
        ["shell_command", { command: "echo a && env touch x" }],
        ["shell_command", { command: "echo touch" }],
        ["file_read", { path: "a.txt" }],
        ["text_search", { query: "ANA" }],
      ),
      say("ok"),
    );
    await world.run(["-y", "go"]);
    const [chained, other, hung, missing] = world.provider.results();
    assert.ok(/code 2.\nno[^]*left out/.test(chained) && chained.length < 12_500);
    assert.match(
      [other, hung, missing].join("\n"),
      /^touch[^]*timed out after 0.2 s[^]*Could not start .*missing/,
    );
    assert.deepEqual([world.exists("x"), world.provider.everything().includes("CANARY")], [false, false]);
  });

  it("stop a turn before the provider hears of it, and end with a cancel", async () => {
    const command = 'grep -q slow && { echo $$ > ../pid; sleep 600; }; echo "Log in first"; exit 1';
    const world = await createWorld({ settings: withHooks([{ event: "before_task_start", command }]) });
    const { code, stderr } = await world.run(["go"]);
    assert.deepEqual([code, /not started[^]*Log in first$/m.test(stderr)], [1, true]);
    const editor = await world.connect();
    const turn = editor.prompt("slow");
    const pid = await eventually(() => world.exists("../pid") && world.read("../pid").trim());
    await editor.cancel();
    assert.deepEqual([(await turn).stopReason, isRunning(pid as string)], ["cancelled", false]);
  });

  it("give what they change afterwards to the turn", async () => {
    const settings = withHooks([
      { event: "after_file_write", ...script("fs.appendFileSync(input.path, '// formatted')") },
      {
        event: "after_task_complete",
        pathPatterns: ["*.js"],
        ...script("fs.writeFileSync('index.txt', input.paths.length + '')"),
      },
    ]);
    const world = await createWorld({ files: { "a.js": "one\n" }, settings });
    world.provider.reply(edit("a.js", "one", "two"), say("ok"));
    const { result } = await world.json(["-y", "go"]);
    assert.deepEqual(
      [result.changedFiles.sort(), world.read("a.js"), world.read("index.txt")],
      [["a.js", "index.txt"], "two\n// formatted", "1"],
    );
    await world.run(["-y", "--continue", "/undo"]);
    assert.deepEqual([world.read("a.js"), world.exists("index.txt")], ["one\n", false]);
  });

  it("stop the run when one is broken, and cannot be switched off by an untrusted workspace", async () => {
    const world = await createWorld({
      settings: withHooks([{ event: "before_task_start", command: "exit 1" }]),
    });
    for (const [rule, fault] of [
      [{ event: "before_write", command: "x" }, /rules.0.event is "before_write"/],
      [{ evnt: "before_file_write", command: "x" }, /expected an event/],
      [{ event: "before_file_write" }, /rules.0.command is missing/],
    ] as const) {
      world.write(SETTINGS, withHooks([rule]));
      const { code, stderr } = await world.run(["go"]);
      assert.deepEqual([code, fault.test(stderr)], [2, true], stderr);
    }
    world.write(SETTINGS, { Application: { Hooks: { enabled: false } } });
    assert.match((await world.run(["go"])).stderr, /task was not started/);
  });
});

describe("the audit log", () => {
  const LOG = ".stemcode/logs/tool-audit.jsonl";

  it("has every call, redacted and bounded, and leaves git clean", async () => {
    const files = {
      "a.txt": `canary-"0123456789 ${"x".repeat(200)}`,
      [SETTINGS]: '{"toolAudit": {"enabled": true}}',
    };
    const world = await createWorld({
      files,
      git: true,
      env: { MY_TOKEN: 'canary-"0123456789' },
      settings: { toolAudit: { maxResultChars: 60 } },
    });
    world.provider.reply(
      call("file_read", { path: "a.txt" }),
      shell('touch canary-"0123456789"'),
      call("nope"),
      say("ok"),
    );
    await world.run(["go"]);
    const entries = readLines(world.path(LOG)).map((line) => JSON.parse(line));
    assert.deepEqual(
      entries.map(({ tool, status }) => `${tool} ${status}`),
      ["file_read done", "shell_command denied", "nope failed"],
    );
    assert.deepEqual([entries[0].arguments, entries[0].result.length], ['{"path":"a.txt"}', 61]);
    assert.doesNotMatch(world.read(LOG), /canary/);
    assert.equal(world.git("status", "--porcelain"), "");
  });

  it("is not written through a link", async () => {
    const world = await createWorld({ files: { [SETTINGS]: '{"toolAudit": {"enabled": true}}' } });
    symlinkSync(world.userHome, world.path(".stemcode/logs"), "junction");
    world.provider.reply(call("directory_list"), say("ok"));
    assert.match((await world.run(["go"])).stderr, /audit log cannot be written[^]*behind a link/);
    assert.ok(!world.exists(LOG));
  });
});
