import assert from "node:assert/strict";
import { needSandbox } from "../../../acp-server/test/support/programs.ts";
import { edit, say, shell } from "../../../acp-server/test/support/scripted-provider.ts";
import { eventually } from "../../../acp-server/test/support/wait.ts";
import { createWorld } from "../../../acp-server/test/support/world.ts";
import { useBrowser } from "./support/page-host.ts";

describe("chat view: a change that may be the user's", () => {
  const open = useBrowser();

  it("is labelled, and its button asks before it reverts it", async function () {
    needSandbox(this);
    const settings = { Application: { Permissions: { auto_approve_all_tools: true } } };
    const world = await createWorld({ files: { "a.txt": "one\n", "mine.txt": "mine\n" }, settings });
    const view = await open(world);
    const readBoth = () => ["a.txt", "mine.txt"].map(world.read);
    const job = shell("echo ready; sh -c 'sleep 600; touch late'", { background: true });
    world.provider.reply(job, edit("a.txt", "one", "1"), () => {
      world.write("mine.txt", "saved meanwhile\n");
      return say("Changed.");
    });
    await view.send("Change it");
    await view.page.getByRole("button", { name: /mine.txt.*uncertain/ }).waitFor();

    await view.button("Revert mine.txt").click();
    await view.page.getByRole("alertdialog").getByText("mine.txt").waitFor();
    await view.button("Leave as it is").click();
    assert.deepEqual(readBoth(), ["1\n", "saved meanwhile\n"]);

    await view.button("Revert mine.txt").click();
    await view.button("Revert anyway").click();
    await eventually(() => world.read("mine.txt") === "mine\n");
    assert.equal(world.read("a.txt"), "1\n");
  });
});
