import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { call, calls, contentOf, say } from "../support/scripted-provider.ts";
import { createWorld } from "../support/world.ts";
import { asOnWindows, readExamples, script, toolNames } from "./support.ts";

const EXAMPLES = readExamples("extensions.md", "Custom tools and commands");

describe("a custom tool", () => {
  it("runs the example in the docs, once the workspace is trusted", async () => {
    const world = await createWorld({ files: EXAMPLES });
    world.provider.reply(call("custom__count_words", { text: "a" }), say("ok"));
    assert.match(
      (await world.run(["-y", "go"])).stderr,
      /The tool count_words runs node .stemcode\/tools\/count-words.mjs, and is used without asking/,
    );
    assert.match(world.provider.results()[0], /no tool/);

    world.provider.reply(
      calls(["custom__count_words", { text: "a b c" }], ["custom__count_words", { text: 3 }]),
      say("ok"),
    );
    const editor = await world.connect({ answer: () => "trust" });
    await editor.prompt("go");
    const { description, parameters } = world.provider.requests
      .at(-1)
      .tools.find((tool) => tool.function.name === "custom__count_words").function;
    assert.deepEqual(
      [description, parameters.required, editor.approvals],
      ["Counts the words in a text", ["text"], []],
    );
    assert.match(world.provider.results().join("\n"), /^{"words":3}\nWrong arguments: "text"/);
    assert.match(JSON.stringify(editor.updates), /\*\*3\*\* words/);
  });

  it("has all of its JSON passed on when that is more than a reply", async () => {
    const replies = ['{"status":"success","rows":[1]}', '{"status":"error","message":"No","code":7}'];
    const customTools = Object.fromEntries(replies.map((text, at) => [at, script(`console.log('${text}')`)]));
    const world = await createWorld({ settings: { customTools } });
    world.provider.reply(calls(["custom__0", {}], ["custom__1", {}]), say("ok"));
    const editor = await world.connect();
    await editor.prompt("go");
    assert.deepEqual([world.provider.results(), editor.outcomes()], [replies, ["done", "failed"]]);
  });

  it("gets its call on stdin, and has each way of failing explained", async () => {
    const customTools = {
      "my echo": {
        ...script("console.log(JSON.stringify([input, process.cwd(), process.env.STEMCODE_API_KEY]))"),
        cwd: "sub",
      },
      refuses: script(`console.log('\\ufeff{"status": "Invalid_Arguments", "message": "No such city"}')`),
      crashes: script("console.error('boom'); process.exit(4)"),
      hangs: { ...script("setInterval(() => {}, 1000)"), timeoutSeconds: 0.2 },
      missing: { command: "bin/missing" },
      broken: { command: "x", schema: { properties: { a: { $ref: "#/nowhere" } } } },
    };
    const world = await createWorld({ files: { "sub/a": "" }, settings: { customTools } });
    const names = ["my_echo", "refuses", "crashes", "hangs", "missing"].map((name) => `custom__${name}`);
    world.provider.reply(calls(...names.map((name): [string, unknown] => [name, { n: 1 }])), say("ok"));
    const editor = await world.connect();
    await editor.prompt("go");
    const [echoed, ...failures] = world.provider.results();
    const session = { id: editor.sessionId, workspacePath: world.root, workingDirectory: world.path("sub") };
    assert.deepEqual(JSON.parse(echoed), [
      { toolName: names[0], configuredName: "my echo", arguments: { n: 1 }, session },
      world.path("sub"),
      null,
    ]);
    assert.match(
      failures.join("|"),
      /^No such city\nCall.*\|boom\n.*code 4.*\|.*timed out after 0.2 s.*\|Could not start .*bin.missing/,
    );
    assert.deepEqual(
      [editor.approvals.length, editor.outcomes()],
      [5, ["done", "failed", "failed", "failed", "failed"]],
    );
    assert.deepEqual(
      toolNames(world.provider.requests[0]).filter((name) => name.startsWith("custom")),
      names,
    );
    assert.match(editor.notices()[0], /broken is left out/);
  });

  it("is denied to a read-only profile and by a rule, and its changes can be undone", async () => {
    const stamp = { ...script("fs.writeFileSync('a.txt', 'new')"), approvalMode: "auto" };
    const world = await createWorld({ files: { "a.txt": "old" }, settings: { customTools: { stamp } } });
    const editor = await world.connect({ args: ["-y"] });
    for (const command of ["/profile review", "/profile build", "/deny custom"]) {
      await editor.prompt(command);
      world.provider.reply(call("custom__stamp"), say("ok"));
      await editor.prompt("go");
    }
    assert.deepEqual([editor.outcomes(), world.read("a.txt")], [["denied", "done", "denied"], "new"]);
    await editor.prompt("/undo");
    assert.equal(world.read("a.txt"), "old");
  });
});

describe("a custom command", () => {
  const send = async (world, editor, text: string) => {
    world.provider.reply(say("ok"));
    await editor.prompt(text);
    return contentOf(world.provider.requests.at(-1).messages.at(-1)).replace(
      /^<environment>[^]*<\/environment>\s*/,
      "",
    );
  };

  it("runs the example in the docs, and is offered to the editor", async () => {
    const world = await createWorld({ files: EXAMPLES });
    const editor = await world.connect();
    const offered = () => editor.of("available_commands_update").at(-1)?.availableCommands ?? [];
    const command = await editor.until(() => offered().find(({ name }) => name === "review:security"));
    assert.deepEqual(command, {
      name: "review:security",
      description: "Look for security faults",
      input: { hint: "[scope] [focus]" },
    });
    assert.equal(
      await send(world, editor, "/review:security src/api SQL injection"),
      "Review src/api for security faults. Pay most attention to SQL injection.",
    );
    assert.equal(
      await send(world, editor, `/Review:Security "my dir" $$ $& $' $scope`),
      "Review my dir for security faults. Pay most attention to $$ $& $' $scope.",
    );
    assert.match((await editor.prompt("/help")).text, /review:security \[scope\] \[focus\]/);

    world.write(".stemcode/commands/later.md", "Do it");
    assert.equal(await send(world, editor, "/later now"), "Do it\n\nnow");
    assert.ok(offered().some(({ name }) => name === "later"));
  });

  it("comes from the user's home too, loses to built-in names, and skips only what is broken", async () => {
    const world = await createWorld({
      files: {
        ".stemcode/commands/Shared.MD": asOnWindows(
          "---\nDescription: Fix: issue #1\nargument-hint: [a] [b]\n---\nProject's: $ARGUMENTS, $HOME\n",
        ),
        ".stemcode/commands/undo.md": "Hijacked",
        ".stemcode/commands/open.md": "---\nname: x\nNo end",
      },
    });
    world.write("commands/shared.md", "User's", world.home);
    world.write("commands/mine.md", "Mine", world.home);
    world.write("diary.txt", "CANARY", world.base);
    symlinkSync(join(world.base, "diary.txt"), world.path(".stemcode/commands/leak.md"));
    const editor = await world.connect();
    assert.equal(await send(world, editor, "/shared a  b"), "Project's: a  b, $HOME");
    assert.equal(await send(world, editor, "/mine"), "Mine");
    assert.equal((await editor.prompt("/undo")).meta.type, "command");
    assert.match(
      (await editor.prompt("/help")).text,
      /shared \[a\] \[b\]`: Fix: issue #1[^]*\/undo is built in/,
    );
    assert.match((await editor.prompt("/exit")).text, /\/exit works only in the terminal UI/);
    assert.match((await editor.prompt("/open")).text, /no command \/open[^]*open.md is skipped/);
    assert.match(
      editor.notices().join("\n"),
      /leak.md is a link[^]*open.md is skipped: its front matter has no closing/,
    );
    assert.doesNotMatch(JSON.stringify(editor.received), /CANARY/);
  });
});
