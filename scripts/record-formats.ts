// Has the built binary write a session log and a journal with every kind of record, as a fixture of today's format.
// Usage: npx tsx scripts/record-formats.ts acp-server/test/fixtures/NEW-FOLDER. It needs Linux with bubblewrap.
import assert from "node:assert/strict";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { attach, logIn } from "../acp-server/test/connected/support.ts";
import { restoreSnapshot, takeSnapshot } from "../acp-server/test/formats/snapshot.ts";
import { runCleanups } from "../acp-server/test/support/cleanup.ts";
import { call, calls, edit, say, shell } from "../acp-server/test/support/scripted-provider.ts";
import { startServer } from "../acp-server/test/support/server.ts";
import { eventually } from "../acp-server/test/support/wait.ts";
import { createWorld, type World } from "../acp-server/test/support/world.ts";

const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const START = {
  "AGENTS.md": { mode: "644", bytes: "Keep lines short.\n" },
  "logo.png": { mode: "644", bytes: atob(PIXEL) },
  "notes.txt": { mode: "644", bytes: Array.from({ length: 30 }, (_, at) => `line ${at + 1}\r\n`).join("") },
  old: { mode: "755" },
  "old/gone.txt": { mode: "600", bytes: "To be moved.\n" },
  "run.sh": { mode: "755", bytes: "echo one\n" },
};

const target = process.argv[2] ?? assert.fail("Name a new folder for the fixture.");
// It fails if the folder exists: a fixture is never written again.
fs.mkdirSync(target);
process.umask(0o022);

/** Copies a file or folder, with the scratch folders' paths replaced by ones that are the same everywhere. */
function save(world: World, from: string, name: string) {
  if (fs.statSync(from).isDirectory())
    return fs.readdirSync(from).forEach((child) => save(world, join(from, child), join(name, child)));
  const text = fs
    .readFileSync(from, "latin1")
    .replaceAll(world.root, "/workspace")
    .replaceAll(world.base, "/home");
  fs.mkdirSync(dirname(join(target, name)), { recursive: true });
  // This file only reserves disk space.
  fs.writeFileSync(join(target, name), name.endsWith("spare-room") ? "" : text, "latin1");
}

const onlyChild = (folder: string) =>
  join(
    folder,
    fs.readdirSync(folder).find((name) => !/\.lock$|^pruned$/.test(name))!,
  );

async function recordLocal() {
  const world = await createWorld();
  restoreSnapshot(world.root, START);
  for (const args of [
    ["init", "-q", "--template="],
    ["add", "-A"],
    ["commit", "-qm", "Start"],
    ["branch", "side"],
  ])
    world.git(...args);
  const approve = ({ toolCall }) => (toolCall.title.includes("refused") ? "reject" : "once");
  // The one question is whether to commit.
  const editor = await world.connect({ approve, answer: () => "no" });
  const usage = {
    prompt_tokens: 900,
    completion_tokens: 9,
    prompt_tokens_details: { cached_tokens: 100 },
    cost: 0.01,
  };
  async function turn(prompt, ...steps) {
    world.provider.reply(...steps);
    const reply = await editor.prompt(prompt);
    world.provider.verify();
    return reply;
  }
  const states = [START];

  const { meta } = await turn(
    [
      { type: "text", text: "Edit the notes" },
      { type: "image", mimeType: "image/png", data: PIXEL },
    ],
    {
      ...call("update_plan", { plan: [{ step: "Edit", status: "in_progress" }] }),
      thought: "A thought.",
      usage,
    },
    calls(["file_read", { path: "notes.txt" }], ["file_read", { path: "absent.txt" }]),
    edit("notes.txt", "line 2\n", "two\n"),
    edit("notes.txt", "line 28", "twenty-eight"),
    call("file_write", { path: "new/b.txt", content: "é世🌱\n" }),
    say("Edited."),
  );
  const file = { turnId: meta.turnId, path: world.path("notes.txt") };
  const { hunks } = await editor.send("_stemcode/changes/read", file);
  await editor.send("_stemcode/changes/decide", { ...file, hunkId: hunks[0].id, decision: "revert" });
  await editor.send("_stemcode/changes/decide", { ...file, hunkId: hunks[1].id, decision: "keep" });
  world.provider.reply(say("Edit the notes"));
  await editor.send("_stemcode/commit");
  states.push(takeSnapshot(world.root));

  const line =
    "mv old/gone.txt moved.txt; rmdir old; ln -s notes.txt link; chmod 700 run.sh; printf '\\0' >> logo.png";
  await turn("Run a command", shell(line), shell("git branch -D side && git tag v1"), say("Ran."));
  world.provider.reply(say("Move a file"));
  await editor.prompt("/autocommit now");
  for (const command of ["/undo yes", "/redo", "/profile plan", "/profile build"])
    await editor.prompt(command);
  await turn("An abandoned message", say("An abandoned answer."));
  await editor.prompt("/rewind 3 conversation");
  states.push(takeSnapshot(world.root));

  const delegate = call("agent_delegate", { agent: "general", task: "Change the script" });
  await turn("Delegate", delegate, edit("run.sh", "one", "two"), say("A report."), shell("touch refused"));
  await turn("/compact 1", say("A summary."));
  states.push(takeSnapshot(world.root));

  const crashing = turn("Crash", shell("echo late >> moved.txt; touch crashed.txt; sleep 600")).catch(
    () => {},
  );
  await eventually(() => world.exists("crashed.txt"));
  await Promise.all([editor.kill(), crashing]);
  states.push(takeSnapshot(world.root));

  world.provider.verify();
  const journal = onlyChild(join(world.home, "journal/v1"));
  save(world, onlyChild(onlyChild(join(world.home, "sessions"))), "session.jsonl");
  save(world, join(journal, "sessions", editor.sessionId), "journal/session");
  save(world, onlyChild(join(journal, "running")), "journal/running");
  const repository = takeSnapshot(world.path(".git"));
  fs.writeFileSync(join(target, "repository.json"), `${JSON.stringify(repository, null, 1)}\n`);
  fs.writeFileSync(join(target, "workspace-after-each-turn.json"), `${JSON.stringify(states, null, 1)}\n`);
}

/** Some entries are written only by a server. */
async function recordServed() {
  const world = await createWorld({ git: true, files: { "a.txt": "one\n" } });
  const repository = join(world.base, "origin");
  world.git("clone", "-q", "--bare", ".", repository);
  const server = await startServer(world, { args: ["--allow-repository", repository] });
  const api = await server.signIn();
  await logIn(world, server.url, api.token);
  const key = await api.create({ execution: "cloud", repository });
  const watcher = await api.stream(key);
  world.provider.reply(say("In the cloud."), edit("a.txt", "one", "two"), say("On the laptop."));
  await api.send(key, "Start");
  await watcher.next("turn_complete");
  (await attach(world, key)).answer("y");
  await watcher.next("session_changed", ({ session }) => session.execution === "local");
  await api.send(key, "Go on");
  await watcher.next("turn_complete");
  const log = fs
    .readdirSync(server.home, { recursive: true, encoding: "utf8" })
    .find((name) => name.endsWith("log.jsonl"));
  save(world, join(server.home, log!), "served-session.jsonl");
}

try {
  await recordLocal();
  await recordServed();
} finally {
  await runCleanups(true).catch(console.error);
}
