// What version 0.1.0 wrote, which every later one must open whole. Never change the fixture to make this pass.
import assert from "node:assert/strict";
import * as fs from "node:fs";
import { contentOf, say } from "../support/scripted-provider.ts";
import { createWorld } from "../support/world.ts";
import { openFixture } from "./fixture.ts";

const { placeLog, restore, typesIn, undoAndRedo } = openFixture("format-1");

/** A line for each thing that a client is shown. */
function outline(updates: any[]): string[] {
  return updates.flatMap(({ sessionUpdate: kind, content, title, entries, summary, _meta }) => {
    if (kind.endsWith("_chunk"))
      return `${kind.slice(0, -6)}: ${content.text?.trim().split("\n")[0] ?? content.type}`;
    if (kind === "plan") return `plan: ${entries[0].content}`;
    if (kind === "compaction_update") return `compaction: ${summary[0].text.split("\n")[0]}`;
    if (kind === "notice") return `notice: ${title}`;
    return kind.startsWith("tool_call") ? (_meta?.stemcode?.outcome ?? []) : [];
  });
}

const REPLAY = `user_message: Edit the notes | user_message: image | agent_thought: A thought. | done | plan: Edit
done | failed | done | done | done | agent_message: Edited.
user_message: Run a command | done | agent_message: Ran.
user_message: /undo yes | agent_message: Undid the turn. \`/redo\` puts it back.
user_message: /redo | agent_message: Put back what was undone.
user_message: /profile plan | agent_message: The profile is now \`plan\`: Investigates and plans, changing nothing
user_message: /profile build | agent_message: The profile is now \`build\`: Edits files and runs commands
user_message: /rewind 3 conversation | agent_message: The conversation is back to before message 3.
user_message: Delegate | done | done | denied
compaction: A summary. | user_message: /compact 1 | agent_message: Compacted from about 2,904 tokens to 2,540.
user_message: Crash | unknown`;

describe("format 1", () => {
  it("has a fixture of every kind of entry and record", () => {
    assert.equal(
      typesIn("session.jsonl", "served-session.jsonl"),
      "approval assistant branch choices command compaction ended nested note notice prefix result session started title usage user",
    );
    assert.equal(typesIn("journal/session/log.jsonl"), "branch commit keep redo revert settled step");
  });

  it("is listed, replayed and continued, and only added to", async () => {
    const { world, editor, log } = await restore();
    assert.deepEqual(outline(editor.updates), REPLAY.split(/\n| \| /));
    const { sessions } = await editor.request("session/list", { cwd: world.root });
    assert.equal(sessions.find(({ sessionId }) => sessionId === log.id).title, "Edit the notes");

    world.provider.reply(say("Here."));
    await editor.prompt("Are you there?");
    const told = world.provider.requests[0].messages
      .map((message) => (message.content ? contentOf(message) : ""))
      .join("\n");
    assert.match(
      told,
      /Keep lines short[^]*Run a command[^]*A summary[^]*A report[^]*rejected[^]*Crash[^]*unknown[^]*Are you there/,
    );
    assert.doesNotMatch(told, /abandoned|Edited\./);
    assert.ok(fs.readFileSync(log.path, "utf8").startsWith(log.text));
  });

  it("is undone to the start and redone to the end, from the turn that a crash cut short", async () => {
    await undoAndRedo(await restore());
  });

  it("is replayed as a server wrote it", async () => {
    const world = await createWorld();
    const editor = await world.connect();
    await editor.load(placeLog(world, "served-session.jsonl").id);
    assert.deepEqual(outline(editor.updates), [
      "user_message: Start",
      "agent_message: In the cloud.",
      "notice: The session now runs on dev's machine.",
      "user_message: Go on",
      "done",
      "agent_message: On the laptop.",
    ]);
  });
});
