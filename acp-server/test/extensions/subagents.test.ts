import assert from "node:assert/strict";
import { Transcript } from "../../../shared-core/src/protocol/transcript.ts";
import { filler } from "../context/windowed-model.ts";
import { createWindowedWorld } from "../context/windowed-world.ts";
import { call, calls, contentOf, edit, say, shell } from "../support/scripted-provider.ts";
import { gate } from "../support/wait.ts";
import { createWorld } from "../support/world.ts";
import { asOnWindows, readExamples, textOf, toolNames } from "./support.ts";

const delegate = (agent: string, task = "Do it") => call("agent_delegate", { agent, task });
const taskOf = (request) => contentOf(request.messages[1]).split("\n").at(-1)!;

/** The calls as a frontend nests them. */
function outline(updates) {
  const transcript = new Transcript();
  for (const update of updates) transcript.apply(update);
  const show = ({ title, children }) => (children.length > 0 ? [title, children.map(show)] : title);
  return transcript.items.flatMap((item) => (item.type === "call" ? [show(item.call)] : []));
}

describe("a subagent", () => {
  it("works in its own context, while its calls, approvals, cost and changes belong to the turn", async () => {
    const world = await createWorld({ files: { "a.txt": "one\n", "AGENTS.md": "Use tabs" } });
    const usage = { prompt_tokens: 100, completion_tokens: 1 };
    const sameId = (step) => ({ calls: [{ ...step.calls[0], id: "call_0" }], usage });
    world.provider.reply(
      sameId(delegate("general", "Change a.txt")),
      { ...sameId(edit("a.txt", "one", "two")), text: "ASIDE" },
      { text: "REPORT", usage },
      { text: "Done", usage },
    );
    const editor = await world.connect();
    const { text, meta, updates } = await editor.prompt("PRIVATE");
    const [, child, , last] = world.provider.requests;
    assert.match(textOf(child), /^(?![^]*PRIVATE)[^]*Use tabs[^]*You are a subagent[^]*Change a.txt$/);
    assert.ok(!toolNames(child).some((name) => /agent_|ask_question/.test(name)));
    assert.deepEqual(
      [world.provider.results(), /ASIDE/.test(textOf(last)), text],
      [["REPORT"], false, "Done"],
    );
    assert.deepEqual([meta.metrics.inputTokens, world.read("a.txt")], [400, "two\n"]);
    assert.equal(editor.approvals[0].toolCall.toolCallId, editor.of("tool_call")[1].toolCallId);
    assert.deepEqual(outline(updates), [["general: Change a.txt", ["Edit a.txt"]]]);

    await editor.prompt("/export json ../saved.json");
    await editor.quit();
    const again = await world.connect();
    await again.load(editor.sessionId);
    assert.deepEqual(outline(again.updates), outline(updates));
    await again.prompt("/undo");
    assert.equal(world.read("a.txt"), "one\n");
    assert.equal((await again.prompt("/import ../saved.json")).meta.failure, undefined);
  });

  it("is a child session for a client that has those, live and in a replay", async () => {
    const world = await createWorld({ files: { "a.txt": "one\n" } });
    world.provider.reply(
      call("agent_orchestrate", { tasks: [{ agent: "general", task: "Change" }] }),
      edit("a.txt", "one", "two"),
      say("REPORT"),
      say("Done"),
    );
    const editor = await world.connect({ capabilities: { subagents: {} } });
    const trace = () =>
      editor.received.splice(0).flatMap(({ params: { sessionId, update } = {} }) => {
        const where = sessionId === editor.sessionId ? "parent" : "child";
        if (update?.sessionUpdate === "subagent_update")
          return `${update.title}: ${update.state?.state ?? "known"}`;
        return update?.sessionUpdate === "tool_call" ? `${update.name} in ${where}` : [];
      });
    await editor.prompt("go");
    const expected = (state) => [
      "agent_orchestrate in parent",
      "agent_delegate in parent",
      `general: Change: ${state}`,
      "search_and_replace in child",
      "general: Change: idle",
    ];
    assert.deepEqual(trace(), expected("running"));
    const [{ sessionId }] = editor.of("subagent_update");
    assert.equal(editor.approvals[0].sessionId, sessionId);
    assert.ok(
      editor
        .of("tool_call_update")
        .some(
          ({ content }) => content?.at(-1)?.sessionId === sessionId && /REPORT/.test(JSON.stringify(content)),
        ),
    );
    await editor.load(editor.sessionId);
    assert.deepEqual(trace(), expected("known"));
  });

  it("never has more rights than its parent", async () => {
    const world = await createWorld({
      files: {
        "a.txt": "one\n",
        ".stemcode/agents/lead.md":
          "---\nmode: primary\neditMode: allowEdits\ntools: agent, file_*\n---\nLead",
      },
    });
    const attempts = calls(
      ["file_write", { path: "b.txt", content: "" }],
      ["shell_command", { command: `node -e 'fs.writeFileSync("c.txt", "")'` }],
      ["agent_delegate", { agent: "general", task: "x" }],
    );
    world.provider.reply(delegate("general"), attempts, say("no"), say("ok"));
    await world.run(["-y", "--profile", "plan", "go"]);
    assert.deepEqual([world.exists("b.txt"), world.exists("c.txt")], [false, false]);
    assert.match(textOf(world.provider.requests[2]), /read-only[^]*no tool "agent_delegate"/);

    world.provider.reply(delegate("general"), attempts, say("partly"), say("ok"));
    await world.run(["-y", "--profile", "lead", "go"]);
    assert.deepEqual([world.exists("b.txt"), world.exists("c.txt")], [true, false]);
    assert.deepEqual(toolNames(world.provider.requests.at(-2)), ["file_read", "file_write", "file_delete"]);
  });

  it("runs beside others unless one edits what another touches, and stays within its paths", async () => {
    const world = await createWorld({ files: { "a/x": "", "b/x": "" } });
    const tasks = [
      { agent: "general", task: "A", paths: ["a"] },
      { agent: "general", task: "B", paths: ["./b/**"] },
      { agent: "general", task: "after A", paths: [world.path("a/x")] },
      { agent: "explore", task: "last" },
      { agent: "explore", task: "last too" },
    ];
    const events: string[] = [];
    const arrivals = gate();
    const partner = { A: "B", B: "A", last: "last too", "last too": "last" };
    const child = async (request) => {
      const task = taskOf(request);
      if (request.messages.length === 2) events.push(`start ${task}`);
      arrivals.signal();
      // Each pair must be running at once, or this never returns.
      if (partner[task]) await arrivals.until(() => events.includes(`start ${partner[task]}`));
      if (task === "A" && request.messages.length === 2)
        return calls(
          ["file_write", { path: "a/new", content: "" }],
          ["file_write", { path: "b/new", content: "" }],
          ["shell_command", { command: 'touch a/ran; node -e \'fs.writeFileSync("b/ran", "")\'' }],
        );
      events.push(`end ${task}`);
      return say(`did ${task}`);
    };
    world.provider.reply(call("agent_orchestrate", { tasks }), ...Array(6).fill(child), say("ok"));
    const editor = await world.connect({ args: ["-y"] });
    const { updates } = await editor.prompt("go");
    for (const [earlier, later] of [
      ["A", "after A"],
      ["after A", "last"],
      ["B", "last too"],
    ])
      assert.ok(events.indexOf(`end ${earlier}`) < events.indexOf(`start ${later}`), events.join());
    assert.deepEqual(["a/new", "a/ran", "b/new", "b/ran"].map(world.exists), [true, true, false, false]);
    assert.match(
      world.provider.results()[0],
      /^Task 1 \(general\): done\ndid A\n[^]*Task 5 \(explore\): done\ndid last too$/,
    );
    const [[title, rows]] = outline(updates) as any;
    assert.deepEqual(
      [title, rows[0][0], rows[0][1].length, rows[4]],
      ["5 subagent tasks", "general: A", 3, "explore: last too"],
    );
    const from = editor.updates.length;
    await editor.load(editor.sessionId);
    assert.deepEqual(outline(editor.updates.slice(from)), outline(updates));
  });

  it("is stopped with all the others by a cancel, a rejection or the time limit", async () => {
    const world = await createWorld();
    const explore = (task): [string, unknown] => ["agent_delegate", { agent: "explore", task }];
    world.provider.reply(calls(explore("1"), explore("2")), { fault: "hang" }, { fault: "hang" });
    const editor = await world.connect({ approve: () => "reject" });
    const turn = editor.prompt("go");
    await world.provider.untilRequests(3);
    await editor.cancel();
    assert.deepEqual(
      [(await turn).stopReason, editor.outcomes()],
      ["cancelled", ["interrupted", "interrupted"]],
    );

    const tasks = ["a", "b", "a"].map((path) => ({ agent: "general", task: path, paths: [path] }));
    const child = async (request) => (
      await world.provider.untilRequests(6),
      taskOf(request) === "a" ? call("file_write", { path: "a", content: "" }) : { fault: "hang" as const }
    );
    world.provider.reply(call("agent_orchestrate", { tasks }), child, child);
    assert.equal((await editor.prompt("go")).stopReason, "end_turn");
    assert.deepEqual(editor.outcomes().slice(2).map(String).sort(), [
      "denied",
      "denied",
      "failed",
      "interrupted",
      "not_started",
    ]);

    const slow = await createWorld({
      settings: { Application: { Tools: { agentOrchestrationTimeoutSeconds: 1 } } },
    });
    // On a slow machine the time can be up before the subagent's first request.
    const untilStopped = (request) => {
      if (/Stopped after 1 s/.test(textOf(request))) return say("ok");
      slow.provider.reply(untilStopped);
      return shell("sleep 600");
    };
    slow.provider.reply(delegate("general"), untilStopped);
    assert.equal((await slow.run(["-y", "go"])).stdout, "ok\n");
  });

  it("keeps its role and task when its own context is compacted, and leaves the parent's alone", async () => {
    const files = Object.fromEntries([1, 2, 3, 4, 5, 6, 7, 8].map((step) => [`f${step}`, filler(2000)]));
    const act = (step) =>
      step === 0
        ? delegate("explore", "TASK")
        : step <= 8
          ? call("file_read", { path: `f${step}` })
          : say(step === 9 ? "REPORT" : "Done");
    const world = await createWindowedWorld({ window: 8192, files, act });
    const editor = await world.connect();
    const { text } = await editor.prompt("go");
    const [child, parent] = world.requests.slice(-2).map(textOf);
    assert.deepEqual([text, editor.of("compaction_update"), world.counts.refusals], ["Done", [], 0]);
    for (const kept of [/You are a subagent/, /TASK/, /SUMMARY-/]) assert.match(child, kept);
    assert.match(parent, /go\n+REPORT$/);
  });

  it("gives its failure to the parent, which goes on", async () => {
    const world = await createWorld();
    world.provider.reply(
      delegate("explor"),
      delegate("build"),
      delegate("explore"),
      { status: 400 },
      say("ok"),
      delegate("explore"),
      say("ok"),
    );
    const editor = await world.connect();
    await editor.prompt("go");
    await editor.prompt("/deny agent");
    await editor.prompt("go");
    assert.match(
      world.provider.results().join("\n"),
      /Did you mean "explore".*\nThere is no subagent "build".*\nThe subagent failed.*scripted failure.*\nDenied/,
    );
  });

  it("takes one turn by @name or /agent, as in the docs' example, and the conversation goes on from its report", async () => {
    const world = await createWorld({
      files: { ...readExamples("instructions.md", "Profiles and subagents"), "a.js": "SOURCE" },
    });
    world.provider.reply(
      call("file_write", { path: "a.test.js", content: "" }),
      say("Wrote it"),
      say("Found it"),
      say("ok"),
    );
    const editor = await world.connect();
    assert.match(
      (await editor.prompt("/a")).text,
      /`general`.*\n.*`explore` \(read-only\).*\n.*`test-writer`: Writes the tests/,
    );
    assert.deepEqual(
      (await editor.send("_stemcode/mentions", { query: "te" })).agents.map(({ name }) => name),
      ["test-writer"],
    );
    const { text, updates } = await editor.prompt("@Test-Writer cover @a.js");
    assert.deepEqual(
      [text, outline(updates)],
      ["Wrote it", [["test-writer: cover @a.js", ["Create a.test.js"]]]],
    );
    const [first] = world.provider.requests;
    assert.match(textOf(first), /Change no other code[^]*\ncover @a.js[^]*SOURCE/);
    assert.ok(!toolNames(first).includes("shell_command"));
    assert.equal((await editor.prompt("/agent explore find it")).text, "Found it");
    await editor.prompt("@nobody thanks");
    assert.match(
      textOf(world.provider.requests[3]),
      /test-writer \(can edit\): Writes[^]*Wrote it[^]*Found it\n@nobody thanks$/,
    );
  });
});

describe("a profile", () => {
  it("is read as people save it, and a broken one is named and skipped", async () => {
    const files = {
      ".stemcode/agents/Docs.md": asOnWindows(
        "---\nName: Doc Writer\ndescription: Use when: docs # or guides\nMode: Primary\nedit-mode: allow_edits\ntools: File_Read, file_write\nmodel: small\ntoolOutput: FULL\n---\nWrite docs.\n",
      ),
      ".stemcode/agents/plan.md": "---\neditMode: allowEdits\n---\nPlan in verse.",
      ".stemcode/agents/typo.md": "---\neditMode: write\n---\nx",
    };
    const world = await createWorld({ files });
    world.write("agents/bare.md", "The user's own", world.home);
    world.write(".stemcode/agents/bare.md", "---\neditMode: allowEdits\n---\nOnly look.");
    world.provider.reply(say("ok"));
    const untrusted = await world.run(["--profile", "doc-writer", "go"]);
    assert.match(untrusted.stderr, /doc-writer does not get its model, small, since .* not trusted/);
    assert.equal(world.provider.requests[0].model, "scripted");
    await world.run(["trust"]);
    const editor = await world.connect();
    const { modes } = await editor.newSession();
    assert.deepEqual(modes.availableModes.at(-1), {
      id: "doc-writer",
      name: "Doc-writer",
      description: "Use when: docs # or guides",
    });
    const write = call("file_write", { path: "x", content: "" });
    for (const name of ["bare", "plan", "Doc-Writer"]) {
      await editor.prompt(`/profile ${name}`);
      world.provider.reply(write, say("ok?"));
      await editor.prompt("go");
    }
    const last = world.provider.requests.at(-1);
    assert.deepEqual(editor.outcomes(), ["denied", "denied", "done"]);
    assert.match(textOf(last), /Only look[^]*Plan in verse[^]*Write docs/);
    assert.deepEqual(
      [last.model, toolNames(last)],
      ["small", ["file_read", "file_write", "update_plan", "ask_question"]],
    );
    assert.match(
      editor.notices()[0],
      /typo.md is skipped: editMode is "write", but must be readOnly or allowEdits/,
    );
    const { code, stderr } = await world.run(["--profile", "typo", "go"]);
    assert.deepEqual([code, /typo.md is skipped/.test(stderr)], [2, true]);

    world.write(".stemcode/agents/cheap.md", "---\rmodel: tiny\r---\rBe quick.");
    await world.run(["trust"]);
    world.provider.reply(say("1"), delegate("cheap"), say("2"), say("3"));
    await world.run(["--profile", "doc-writer", "--model", "big", "go"]);
    await world.run(["go"]);
    assert.deepEqual(
      world.provider.requests.slice(-4).map(({ model }) => model),
      ["big", "scripted", "tiny", "scripted"],
    );
  });

  it("plan ends by offering to build, and builds only on a yes", async () => {
    const world = await createWorld({ files: { "a.txt": "one\n" } });
    const answers = ["plan", "plan", "build"];
    const editor = await world.connect({ answer: () => answers.shift() });
    await editor.prompt("/profile");
    world.provider.reply(
      say("Which file?"),
      say("1. Edit it"),
      say("1. Edit a.txt"),
      edit("a.txt", "one", "two"),
      say("Built"),
    );
    for (const prompt of ["one", "two"]) await editor.prompt(prompt);
    assert.deepEqual([editor.forms.length, world.read("a.txt")], [2, "one\n"]);
    await editor.prompt("three");
    assert.match(
      textOf(world.provider.requests.at(-1)),
      /Edit a.txt\n<profile name="build">[^]*approved your plan/,
    );
    assert.deepEqual(
      [editor.of("current_mode_update").at(-1).currentModeId, world.read("a.txt")],
      ["build", "two\n"],
    );

    world.provider.reply(say("1. Edit it"));
    assert.equal((await world.json(["-y", "--profile", "plan", "go"])).result.session.profile, "plan");
  });
});
