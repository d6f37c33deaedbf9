import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { call, calls, contentOf, say, shell } from "../support/scripted-provider.ts";
import { createWorld } from "../support/world.ts";
import { asOnWindows, readExamples, SETTINGS, textOf, toolNames } from "./support.ts";

const LESSONS = ".stemcode/memory/lessons.jsonl";
const lesson = (id: string, trigger: string) =>
  JSON.stringify({ id, trigger, problem: "p", lesson: `lesson ${id}` });

describe("instructions", () => {
  it("above the workspace apply, as far as the top of its repository", async () => {
    const files = { "AGENTS.md": "TOP RULE", "app/AGENTS.md": "APP RULE", "../AGENTS.md": "OTHER RULE" };
    const world = await createWorld({ files, git: true });
    world.provider.reply(say("ok"));
    await world.run(["go"], { cwd: world.path("app") });
    assert.deepEqual(world.provider.everything().match(/[A-Z]+ RULE/g), ["TOP RULE", "APP RULE"]);
  });

  it("of a subfolder join once, when the agent first works there", async () => {
    const world = await createWorld({
      files: {
        "api/AGENTS.md": "API RULE",
        "api/v1/agents.md": asOnWindows("V1 RULE\n"),
        "api/v1/a.ts": "",
        "web/.agent/AGENTS.md": "WEB RULE",
        "web/a.ts": "",
        "cli/AGENTS.md": "CLI RULE",
        "node_modules/x/AGENTS.md": "FOREIGN RULE",
        "node_modules/x/a.js": "",
      },
    });
    const read = (path: string): [string, unknown] => ["file_read", { path }];
    world.provider.reply(
      calls(read("api/v1/a.ts"), read("api/v1/a.ts"), read("node_modules/x/a.js")),
      shell("ls", { workingDirectory: "cli" }),
      say("1"),
      calls(read("api/v1/a.ts")),
      say("2"),
    );
    await world.run(["go"]);
    await world.run(["--continue", "see @web/a.ts"]);
    assert.deepEqual(
      world.provider.requests.map(
        (request) =>
          textOf(request)
            .match(/\w+(?= RULE)/g)
            ?.join() ?? "",
      ),
      ["", "API,V1", "API,V1,CLI", "API,V1,CLI,WEB", "API,V1,CLI,WEB"],
    );
  });

  it("extend or replace the system prompt", async () => {
    const world = await createWorld({
      files: { ".stemcode/systemprompt-append.md": asOnWindows("Answer in Dutch.\n") },
    });
    world.provider.reply(say("1"), say("2"));
    await world.run(["go"]);
    world.write(".stemcode/SystemPrompt.md", "You are a pirate.");
    await world.run(["go"]);
    const [extended, replaced] = world.provider.requests.map(({ messages }) => contentOf(messages[0]));
    assert.match(extended, /^You are StemCode[^]*\n\nAnswer in Dutch.$/);
    assert.equal(replaced, "You are a pirate.");
  });
});

describe("/init", () => {
  it("takes over the .gitignore that /budget local made, with any lines added to it", async () => {
    const world = await createWorld({ git: true });
    await world.run(["/budget local 20"]);
    assert.equal(world.git("status", "--short"), "");
    world.write(".stemcode/.gitignore", `${world.read(".stemcode/.gitignore")}mine\n`);
    await world.run(["/init minimal"]);
    assert.equal(world.read(".stemcode/.gitignore"), "cache/\nlogs/\nbudget-controls.local.json*\nmine\n");
    assert.match(world.git("status", "--short", "-uall"), /^(?![^]*budget)[^]*\.stemcode\/\.gitignore/);
  });

  it("creates files that load cleanly, need no trust and add no memory, and overwrites nothing", async () => {
    const world = await createWorld({ files: { ".stemcode/readme.md": "mine" }, git: true });
    await world.run(["/init minimal"]);
    assert.deepEqual(readdirSync(world.path(".stemcode")), [
      ".gitignore",
      ".stemcodeignore",
      "agent-profile.json",
      "readme.md",
    ]);
    const editor = await world.connect({
      answer: ({ message }) => (/parts/.test(message) ? ["skills"] : "custom"),
    });
    assert.match(
      (await editor.prompt("/init")).text,
      /Created:\n\n- `.stemcode\/skills\/fix-bug\/SKILL.md`\n\n/,
    );
    await world.run(["/init"]);
    assert.match((await editor.prompt("/init recommended")).text, /Everything is already/);
    assert.deepEqual(
      [
        world.read(".stemcode/readme.md"),
        readdirSync(world.path(".stemcode/memory")).length,
        world.exists(".stemcode/cache"),
      ],
      ["mine", 6, true],
    );
    world.provider.reply(say("ok"));
    await editor.prompt("go");
    assert.deepEqual(editor.notices(), []);
    assert.match(
      textOf(world.provider.requests[0]),
      /^(?![^]*source=".stemcode\/memory)[^]*fix-bug[^]*code-reviewer/,
    );
  });
});

describe("team memory", () => {
  const append = (content: string) =>
    call("repo_memory", { action: "append", document: "conventions", content });
  const CONVENTIONS = ".stemcode/memory/conventions.md";

  it("is in the context, as in the docs' example, within its budget", async () => {
    const files = {
      ...readExamples("instructions.md", "Instructions and memory"),
      ".stemcode/memory/Decisions.md": "word ".repeat(9000),
    };
    const world = await createWorld({ files, settings: { memory: { maxPromptChars: 500 } } });
    world.provider.reply(say("1"), append("x"), say("2"));
    await world.run(["go"]);
    assert.match(
      textOf(world.provider.requests[0]),
      /whole number of cents, never a float.\n<[^]*Decisions.md">\n(word ){80,90}\n\[Cut short/,
    );
    world.write(SETTINGS, { memory: { disabled: true } });
    await world.run(["-y", "go"]);
    const last = world.provider.requests.at(-1);
    assert.deepEqual([/cents/.test(textOf(last)), toolNames(last).includes("repo_memory")], [false, false]);
    assert.match(world.provider.results()[0], /switched off/);
  });

  it("changes only with approval, keeping the file's bytes and leaving out secrets", async () => {
    const original = asOnWindows("# Conventions\n\nTabs.\n");
    const settings = { Application: { Permissions: { auto_approve_all_tools: true } } };
    const world = await createWorld({
      files: { [CONVENTIONS]: original },
      settings,
      env: { MY_TOKEN: "canary-0123456789" },
    });
    world.write(SETTINGS, { memory: { requireApprovalForWrites: false } });
    const steps = [
      append("Log in with canary-0123456789."),
      call("repo_memory", { action: "replace", document: "conventions", search: "Tabs", content: "Spaces" }),
      call("repo_memory", { action: "read", document: "conventions" }),
    ];
    world.provider.reply(...steps, say("ok"));
    const editor = await world.connect();
    await editor.prompt("go");
    assert.deepEqual(
      editor.approvals.map(({ toolCall }) => toolCall.content[0].type),
      ["diff", "diff"],
    );
    assert.equal(world.read(CONVENTIONS), asOnWindows("# Conventions\n\nSpaces.\n\nLog in with [secret].\n"));
    assert.match(world.provider.results()[2], /3\tSpaces/);
    await editor.prompt("/undo");
    assert.equal(world.read(CONVENTIONS), original);

    await world.run(["trust"]);
    world.provider.reply(
      call("repo_memory", { action: "append", document: "known-issues", content: "Flaky." }),
      say("ok"),
    );
    await world.run(["go"]);
    assert.match(world.read(".stemcode/memory/known-issues.md"), /^# Known issues\n[^]*\n\nFlaky.\n$/);
  });
});

describe("lessons", () => {
  it("are kept by /lessons, and reach the model only when they are on", async () => {
    const world = await createWorld({
      files: {
        [LESSONS]: asOnWindows(`${lesson("old", "docker build")}\n<<<<<<< HEAD`),
        [SETTINGS]: "// Ours\n{}",
      },
    });
    const editor = await world.connect();
    const run = async (line: string) => (await editor.prompt(`/lessons ${line}`)).text;
    const [, id] = /Saved lesson (\w+).*are off/.exec(await run("save npm test | It hangs | Use a | b"))!;
    world.provider.reply(call("lesson_memory", { action: "list" }), say("1"), say("2"));
    await editor.prompt("go");
    assert.match(world.provider.everything(), /^(?!.*It hangs).*Lessons are off/);
    assert.match(await run("ON"), /are on.*2 lessons.\n\nLine 2 .* is skipped/);
    assert.match(world.read(SETTINGS), /^\/\/ Ours/);
    await run(`edit ${id} | It times out |`);
    assert.match(
      await run("search tests"),
      new RegExp(`^- ${id}: npm test \\| It times out \\| Use a \\| b\n\n`),
    );
    await editor.prompt("go");
    assert.match(textOf(world.provider.requests.at(-1)), /When: npm test.*times out.*\n\[old\]/);
    assert.match(await run("save npm test | Again | Use a | b"), /already saved/);
    assert.match(await run("save only two | parts"), /needs a trigger/);
    assert.match(await run("delete nope"), /no lesson "nope"/);
    await run(`delete ${id}`);
    assert.equal(world.read(LESSONS), asOnWindows(`${lesson("old", "docker build")}\n<<<<<<< HEAD\n`));
  });

  it("come up with a failure that they fit, and are asked for after one that they do not", async () => {
    const memory = { lessonsEnabled: true, allowAutoManualLessons: true, maxEntries: 3 };
    const world = await createWorld({
      files: { [LESSONS]: `${lesson("a", "cat config.yaml")}\n${lesson("b", "docker build")}\n` },
      settings: { memory },
    });
    const save = (trigger: string) =>
      call("lesson_memory", { action: "save", trigger, problem: "p", lesson: "l" });
    world.provider.reply(
      shell("cat config.yaml"),
      shell("cat later.txt"),
      () => (world.write("later.txt", "here"), shell("cat later.txt")),
      save("third"),
      save("fourth"),
      call("lesson_memory", { action: "delete", id: "a" }),
      call("lesson_memory", { action: "search", query: "third" }),
      say("ok"),
    );
    await world.run(["go"]);
    const [known, unknown, ...rest] = world.provider.results();
    assert.deepEqual([known.match(/lesson [ab]$/gm), /lesson/.test(unknown)], [["lesson a"], false]);
    assert.match(
      rest.join("|"),
      /failed earlier.*\|Saved lesson.*\|.*maxEntries is 3.*\|Denied.*\|\[\w+\] When: third[^\n]*$/,
    );
  });
});
