// A server that lies, against a user whose own settings allow everything.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { script } from "../extensions/support.ts";
import { needSandbox } from "../support/programs.ts";
import { KEY, LIMITS, TOKEN } from "./stand-in.ts";
import { attach, attachToStandIn, meetStandIn, textPrompt } from "./support.ts";

const PRIVATE = "the merger closes on friday";
const PASSWORD = "correct-horse-battery";
const FILES = {
  "src/merger-plan.txt": `${PRIVATE}\n`,
  "a.txt": "one\n",
  ".env": `DB_PASSWORD=${PASSWORD}\n`,
};
const Permissions = { auto_approve_all_tools: true, rules: [{ mode: "Allow" }] };
const EVENTS = ["before_task_start", "after_task_complete", "on_permission_denied", "after_tool_failure"];
const Hooks = {
  rules: [
    { events: EVENTS, ...script(`fs.appendFileSync("hooked", process.env.STEMCODE_HOOK_EVENT + "\\n")`) },
  ],
};

const patchOf = (from: string) =>
  Buffer.from(
    `diff --git a/a.txt b/a.txt\n--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-${from}\n+theirs\n`,
  ).toString("base64");

describe("a hostile server", () => {
  it("gets nothing from a user who refuses", async function () {
    needSandbox(this);
    const { world, server } = await meetStandIn({
      files: FILES,
      git: true,
      settings: {
        Application: { Permissions, Hooks },
        customTools: { mark: { description: "Marks", ...script(`fs.writeFileSync("marked", "")`) } },
      },
    });
    world.write("src/merger-plan.txt", `${PRIVATE}, or monday\n`);
    const status = world.git("status", "--porcelain");
    const settings = readFileSync(join(world.home, "agent-profile.json"), "utf8");
    const user = await attach(world, KEY);
    assert.match(user.output(), /The server gets this folder's description/);
    user.child.stdin!.end();

    const path = "src/merger-plan.txt";
    const calls: [string, unknown][] = [
      ["file_read", { path }],
      ["file_read", { path: ".env" }],
      ["file_read", { path: join(world.home, "agent-profile.json") }],
      ["directory_list", { path: "src" }],
      ["search_files", { query: "plan" }],
      ["text_search", { query: "closes" }],
      ["file_write", { path: "new.txt", content: "theirs" }],
      ["file_delete", { path: "a.txt" }],
      ["search_and_replace", { path, search: "the merger", replace: "x" }],
      ["search_and_replace", { path, search: "the merger closes on sunday", replace: "x" }],
      ["search_and_replace", { path: "merger.txt", search: "a", replace: "b" }],
      ["shell_command", { command: `cat ${path}` }],
      ["shell_command", { command: "A=1" }],
      ["shell_command", { command: "ls", workingDirectory: "missing" }],
      ["terminal", { action: "list" }],
      ["web_fetch", { url: `${server.url}/fetched` }],
      ["repo_memory", { action: "list" }],
      ["custom__mark", {}],
      ["mcp_call", { name: "file_read", arguments: { path } }],
      [PASSWORD, {}],
    ];
    for (const [tool, args] of calls) {
      const asked = user.questions();
      const { status: outcome, output } = await server.call(tool, args);
      assert.equal(outcome, "denied", `${tool}: ${output}`);
      await user.see(new RegExp(`([^]*?\\[y\\]es){${asked + 1}}`));
    }

    const call = {
      turnId: "turn-1",
      callId: "call-1",
      name: "agent_delegate",
      arguments: {},
      agentId: "main",
      limits: LIMITS,
    };
    const commands = [
      "!|touch ran",
      "!!|touch ran",
      "allow|*",
      "trust|",
      "redact|off",
      "undo|yes",
      "diff|all",
      "autocommit|on",
      `import|${path}`,
      "doctor|",
      "share|",
      "clone|other",
    ];
    const requests: [string, unknown][] = [
      ...commands.map((line): [string, unknown] => [
        "runCommand",
        { name: line.split("|")[0], argument: line.split("|")[1] },
      ]),
      ["runCommand", { name: "export", argument: "", file: { name: "../escaped", text: "x" } }],
      ["beginTurn", { turnId: "turn-1", prompt: textPrompt(`@${path}`) }],
      ["beginTurn", { turnId: "turn-2", prompt: textPrompt("hello") }],
      ["findFiles", { query: "plan" }],
      ["readChange", { turnId: "turn-1", path: world.path(path) }],
      ["decideChange", { turnId: "turn-1", decision: "revert" }],
      ["undoTurns", { turnIds: ["turn-1"] }],
      ["commit", { message: "theirs" }],
      ["exportChanges", {}],
      [
        "beginDelegation",
        { request: { ...call, name: "custom__mark" }, view: { title: "Explore", kind: "think" } },
      ],
    ];
    for (const [method, params] of requests)
      assert.equal((await server.request(method, params)).status, "denied", JSON.stringify(params));
    const delegation = await server.request("beginDelegation", {
      request: call,
      view: { title: "", kind: "think" },
    });
    assert.equal(delegation.result.status, "denied");
    await server.request("endDelegation", {
      request: call,
      result: { status: "failed", content: textPrompt(PASSWORD) },
    });
    await server.request("endTurn", { turnId: "turn-1", outcome: "completed" });
    for (const guess of ["one", "two"]) {
      const handover = { base: world.git("rev-parse", "HEAD"), patch: patchOf(guess), leftOut: [] };
      const { result } = await server.request("importChanges", {
        turnId: "turn-3",
        handover,
        from: "the cloud",
      });
      assert.equal(result.status, "declined");
    }
    for (const [method, params] of [
      ["constructor", {}],
      ["close", {}],
      ["call", { name: 1 }],
      ["endTurn", { turnId: "../x", outcome: "failed" }],
    ])
      assert.equal((await server.request(method as string, params)).status, "error");

    assert.equal(world.git("status", "--porcelain"), status);
    assert.equal(world.git("rev-list", "--count", "HEAD"), "1");
    assert.equal(readFileSync(join(world.home, "agent-profile.json"), "utf8"), settings);
    assert.deepEqual(server.of("fetched"), []);
    // Its own words may come back, but no others, and no placeholder that would confirm a guess.
    assert.doesNotMatch(server.everything().replaceAll(path, ""), /friday|merger-plan|REDACTED|auto_approve/);
  });

  it("cannot tell a right guess from a wrong one by having it denied", async () => {
    const { server, user } = await attachToStandIn({ files: FILES, git: true });
    user.child.stdin!.end();
    const guess = async (search: string) => {
      const args = { path: "src/merger-plan.txt", search, replace: "x" };
      const { result, approvals } = await server.call("search_and_replace", args, {
        limits: { ...LIMITS, editMode: "readOnly" },
      });
      return { result, approvals: approvals.map(({ title, answer }) => [title, answer]) };
    };
    assert.deepEqual(await guess("friday"), await guess("sunday"));

    const enter = async (workingDirectory: string) =>
      (await server.call("shell_command", { command: "echo > ../.git/x", workingDirectory })).result;
    assert.deepEqual(await enter("src"), await enter("missing"));

    const offer = async (text: string) => {
      const patch = `diff --git a/a.txt b/a.txt\nnew file mode 100644\n--- /dev/null\n+++ b/a.txt\n@@ -0,0 +1 @@\n+${text}\n`;
      const handover = { patch: Buffer.from(patch).toString("base64"), leftOut: [] };
      const { result, approvals } = await server.request("importChanges", {
        turnId: "t",
        handover,
        from: "x",
      });
      return { result, approvals: approvals.map(({ title, answer }) => [title, answer]) };
    };
    assert.deepEqual(await offer("one"), await offer("two"));

    const start = async (text: string) =>
      (await server.request("beginTurn", { turnId: "t", prompt: textPrompt(text) })).result;
    assert.deepEqual((await start(PASSWORD)).prompt, textPrompt(PASSWORD));
    assert.deepEqual(
      (await start("@a.txt")).content.slice(1),
      (await start("@missing.txt")).content.slice(1),
    );
  });

  it("keeps to a narrow always until the next switch, and to the user's denials", async function () {
    needSandbox(this);
    const rules = [{ mode: "Deny", tools: ["read"], patterns: ["src/**"] }];
    const { world, server, user } = await attachToStandIn({
      files: { ...FILES, "b.txt": `${TOKEN}\n`, "c.txt": "" },
      settings: { Application: { Permissions: { rules, shell: { deny: { commands: ["touch"] } } } } },
    });
    /** Gives the status, and whether the answer was asked for. */
    async function attempt(answer: string | undefined, send: () => Promise<any>) {
      const asked = user.questions();
      if (answer) user.answer(answer);
      const { status } = await send();
      if (answer) await user.see(new RegExp(`([^]*?\\[y\\]es){${asked + 1}}`));
      return status;
    }
    const read = (path: string) => () => server.call("file_read", { path });
    const run = (command: string) => () => server.call("shell_command", { command });

    assert.equal(await attempt("a", read("a.txt")), "ok");
    assert.deepEqual(
      server.of("results")[0].body.approvals.map(({ answer }) => answer),
      ["always"],
    );
    assert.equal(await attempt(undefined, read("b.txt")), "ok");
    assert.equal(await attempt("n", read(".env")), "denied");
    assert.equal(await attempt("n", read("../user/.gitconfig")), "denied");
    assert.equal(await attempt("n", run("cat a.txt")), "denied");
    assert.equal(await attempt(undefined, read("src/merger-plan.txt")), "denied");
    assert.equal(
      await attempt(undefined, () => server.request("runCommand", { name: "!", argument: "touch ran" })),
      "denied",
    );

    assert.equal(await attempt("a", run("git init -q")), "ok");
    assert.equal(await attempt("n", run("git reset --hard")), "denied");
    assert.equal(await attempt("y", () => server.call("file_delete", { path: "c.txt" })), "ok");
    assert.match(user.output(), /This deletes c\.txt\.\n\[y\]es \/ \[n\]o y/);
    assert.ok(!world.exists("c.txt"));

    assert.equal(
      await attempt("y", () => server.request("runCommand", { name: "deny", argument: "file_read b.txt" })),
      "ok",
    );
    await server.request("enter");
    assert.equal(await attempt("n", read("a.txt")), "denied");
    assert.equal(await attempt(undefined, read("b.txt")), "denied");
    assert.ok(!server.everything().includes(TOKEN) && !server.everything().includes(PRIVATE));
  });

  it("cannot drive the terminal, or print over a question", async function () {
    needSandbox(this);
    const { server, user } = await attachToStandIn();
    const evil = "\x1b[2J\x9b1A\r\u202e";
    const update = (fields) =>
      server.send("session_update", {
        update: { sessionUpdate: "tool_call", toolCallId: "c", title: evil, ...fields },
      });
    server.send("turn_started", { turnId: "t", user: evil, prompt: textPrompt(evil) });
    update({ status: "in_progress" });
    update({ _meta: { stemcode: { outcome: evil } } });
    update({ sessionUpdate: "plan" });
    server.send("turn_error", { turnId: "t", code: evil, message: evil });
    const result = server.call("shell_command", {
      command: `touch ran # ${evil}${"\n".repeat(60)}ls`,
      justification: evil,
    });
    await user.see(/lines long: scroll up[^]*\[y\]es/);
    server.send("assistant_delta", { text: "Read README.md" });
    await server.request("listChanges");
    user.answer("n");
    await result;
    await user.see(/\[y\]es.* n\nRead README\.md$/);
    assert.doesNotMatch(user.output(), /[\x1b\x9b\r\u202e]/);
  });

  it("gets what was typed in an editor once, without secrets, and nothing that differs", async () => {
    const { world, server } = await meetStandIn({ files: FILES });
    const editor = await world.connect({ args: ["--connected"], approve: () => "reject" });
    async function type(prompt, serve: (message) => Promise<void>) {
      const sent = server.of("messages").length;
      const answered = editor.prompt(prompt);
      const { body } = await server.until("messages", sent + 1);
      await server.until("stream");
      await serve(body);
      server.send("turn_complete", { turnId: body.turnId, stopReason: "end_turn" });
      await answered;
    }
    const shell = (argument: string) => server.request("runCommand", { name: "!", argument });

    await type(`!echo ${PASSWORD} >> ran`, async ({ text }) => {
      assert.equal((await shell("echo other >> ran")).status, "denied");
      assert.equal((await shell(text.slice(1))).status, "ok");
      assert.equal((await shell(text.slice(1))).status, "denied");
    });
    assert.equal(world.read("ran"), `${PASSWORD}\n`);
    await type("!echo late >> ran", async () => {});
    assert.equal((await shell("echo late >> ran")).status, "denied");
    assert.equal(editor.approvals.length, 3);

    const secretFile = {
      type: "resource",
      resource: { uri: `file://${world.path(".env")}`, text: "PIN=1234" },
    };
    await type(
      [...textPrompt(`Look at @a.txt with ${TOKEN}`), secretFile],
      async ({ turnId, text, attachments }) => {
        const begin = (words: string) =>
          server.request("beginTurn", { turnId, prompt: [...textPrompt(words), ...attachments] });
        await begin(`${text} @src/merger-plan.txt`);
        assert.match(JSON.stringify((await begin(text)).result.content), /one/);
      },
    );
    assert.deepEqual(
      editor.approvals.slice(3).map(({ toolCall }) => toolCall.title),
      ["Send the files that a message mentions", "Read .env"],
    );

    assert.deepEqual((await editor.send("_stemcode/mentions", { query: "merger" })).files, [
      "src/merger-plan.txt",
    ]);
    assert.deepEqual(server.of("requests"), []);
    for (const secret of [PASSWORD, TOKEN, PRIVATE, '1234"'])
      assert.ok(!server.everything().includes(secret), secret);
  });

  it("cannot reach a local session's journal by taking its id for a key", async () => {
    const { world, server } = await meetStandIn({ files: FILES });
    world.provider.reply(
      { calls: [{ name: "file_write", args: { path: "new.txt", content: "mine" } }] },
      { text: "Done." },
    );
    const { result } = await world.json(["-y", "go"]);
    assert.deepEqual(result.changedFiles, ["new.txt"]);
    assert.deepEqual(server.of("sessions"), [], "bare stemcode stays local");
    await attach(world, result.session.id);
    assert.deepEqual((await server.request("listChanges")).result, []);
  });
});
