import assert from "node:assert/strict";
import { need } from "../support/programs.ts";
import { edit, say } from "../support/scripted-provider.ts";
import { openTerminal, quote, stemcode } from "../support/tmux.ts";
import { createWorld } from "../support/world.ts";

describe("acpx, a client written elsewhere", () => {
  it("completes a turn with an approval", async function () {
    const acpx = need(this, "acpx", "npm install -g acpx (on Node 22 or later)");
    const world = await createWorld({ files: { "a.txt": "one\r\n" } });
    world.provider.reply(edit("a.txt", "one", "two"), say("Changed it."));
    const terminal = openTerminal(
      this,
      world,
      `${quote(acpx)} --agent ${quote(stemcode("--acp"))} exec 'Change it'`,
    );
    await terminal.see(/Allow Edit a\.txt.*\?/);
    assert.equal(world.read("a.txt"), "one\r\n");
    terminal.keys("y", "Enter");
    await terminal.see(/Changed it\.[^]*EXIT 0/);
    assert.equal(world.read("a.txt"), "two\r\n");
  });
});
