import assert from "node:assert/strict";
import { call, say } from "../support/scripted-provider.ts";
import { createWorld } from "../support/world.ts";
import { held, IDLE, startUi } from "./ui.ts";

describe("steering in the terminal", () => {
  it("shows a steer waiting and delivered, takes it back, runs a command at once, and sends at Esc", async function () {
    const world = await createWorld();
    const ui = await startUi(this, world);
    const proposal = held(call("file_write", { path: "a.txt", content: "x" }));
    world.provider.reply(proposal.step, { text: "Thinking again", fault: "hang" }, say("At once."));
    await ui.send("go");
    await ui.shows(/Steer this turn/);
    await ui.send("/terminals");
    await ui.shows(/No background terminals[^]*Working/);
    await ui.send("no files");
    await ui.shows(/after this step: no files[^]*F4 takes it back/);
    ui.keys("F4");
    await ui.shows(/Esc interrupts\n─+\n› no files/);
    ui.keys("Enter");
    await ui.shows(/after this step: no files/);
    proposal.release();
    await ui.shows(/a\.txt \(not run\)[^]*› no files\n {2}Delivered during this turn[^]*Thinking again/);
    await ui.send("stop that");
    await ui.shows(/sends it now/);
    ui.keys("Escape");
    await ui.shows(new RegExp(`Interrupted\\.\n\n› stop that\n\n {2}At once\\.[^]*${IDLE.source}`));
    assert.ok(!world.exists("a.txt"));
  });
});
