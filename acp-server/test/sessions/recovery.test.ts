import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { needSandbox } from "../support/programs.ts";
import { calls, say } from "../support/scripted-provider.ts";
import { eventually } from "../support/wait.ts";
import { BINARY, createWorld } from "../support/world.ts";

const THREE = calls(
  ["file_read", { path: "a.txt" }],
  ["shell_command", { command: "echo begun; touch started; sleep 600" }],
  ["file_write", { path: "never.txt", content: "" }],
);

function logPath(world) {
  const folder = join(world.home, "sessions");
  return join(
    folder,
    (readdirSync(folder, { recursive: true }) as string[]).find((name) => name.endsWith(".jsonl"))!,
  );
}

describe("cancel and crash", () => {
  it("gives each call one result after a cancel", async function () {
    needSandbox(this);
    const world = await createWorld({ files: { "a.txt": "one" } });
    world.provider.reply(THREE, say("ok"));
    const editor = await world.connect();
    const turn = editor.prompt("go");
    await editor.until(() =>
      editor
        .of("tool_call_update")
        .some(({ content }) => content?.[0]?.content?.text.startsWith("```\nbegun")),
    );
    // Back to back, as editors send them.
    void editor.cancel();
    const next = editor.prompt("go on");
    assert.deepEqual([(await turn).stopReason, (await next).stopReason], ["cancelled", "end_turn"]);
    assert.deepEqual(editor.outcomes(), ["done", "interrupted", "not_started"]);
    assert.match(world.provider.results()[1], /begun/);
    assert.equal(world.exists("never.txt"), false);
  });

  it("stops waiting for an approval that the client never answers", async () => {
    const world = await createWorld();
    world.provider.reply(calls(["file_write", { path: "never.txt", content: "" }]));
    const editor = await world.connect({ approve: () => new Promise(() => {}) });
    const turn = editor.prompt("go");
    await editor.until(() => editor.approvals.length > 0);
    await editor.cancel();
    assert.deepEqual(
      [(await turn).stopReason, editor.outcomes(), world.exists("never.txt")],
      ["cancelled", ["not_started"], false],
    );
  });

  it("resumes after a kill, with the running call's outcome unknown", async function () {
    needSandbox(this);
    const world = await createWorld({ files: { "a.txt": "one" } });
    world.provider.reply(THREE, say("ok"));
    const { child, done } = world.start(["-y", "go"]);
    await eventually(() => world.exists("started"));
    child.kill("SIGKILL");
    await done;
    const { session } = (await world.json(["--continue", "go on"])).result;
    const editor = await world.connect();
    await editor.load(session.id);
    assert.match(editor.of("tool_call_update")[1].title, /touch started; sleep 600/);
    const [read, command, write] = world.provider.results();
    assert.match(read, /one/);
    assert.match(command, /outcome is unknown/);
    assert.match(write, /Not run/);
  });

  it("says so when the log cannot be written, and keeps the session whole", async () => {
    const world = await createWorld();
    world.provider.reply(say("first"), say("x".repeat(200_000)), say("ok"));
    await world.run(["one"]);
    const limited = ['ulimit -f 100; exec "$@"', "bash", process.execPath, BINARY, "--continue", "two"];
    await assert.rejects(
      promisify(execFile)("bash", ["-c", ...limited], { cwd: world.root, env: world.env }),
      { code: 1, stderr: /Cannot save the session/ },
    );
    assert.equal((await world.run(["--continue", "three"])).stdout, "ok\n");
    assert.match(JSON.stringify(world.provider.requests.at(-1)), /first.*two.*three/);
  });

  it("refuses a log from a newer StemCode, and leaves it alone", async () => {
    const world = await createWorld();
    world.provider.reply(say("first"));
    const { id } = (await world.json(["one"])).result.session;
    const newer = readFileSync(logPath(world), "utf8").replace('"version":1', '"version":99');
    writeFileSync(logPath(world), newer);
    assert.match((await world.run(["--session", id, "two"])).stderr, /newer StemCode.*Update/);
    assert.equal(readFileSync(logPath(world), "utf8"), newer);
  });
});
