import assert from "node:assert/strict";
import { call, contentOf, say } from "../../../acp-server/test/support/scripted-provider.ts";
import { createWorld } from "../../../acp-server/test/support/world.ts";
import { useBrowser } from "./support/page-host.ts";

const settings = { Application: { Permissions: { file_write: "Allow" } } };

describe("chat view: what the user types", () => {
  const open = useBrowser();

  async function commentOn(path: string, text: string) {
    const world = await createWorld({ settings });
    const view = await open(world);
    world.provider.reply(call("file_write", { path, content: "new\n" }), say("Written."));
    await view.ask("Write it");
    await view.page.locator(".changed-file .face").click();
    await view.button("Comment on this change").click();
    const field = view.page.getByRole("textbox", { name: "Comment" });
    await field.fill(text);
    return { world, view, field };
  }

  it("sends a comment to the model even if its file's name reads as a command", async () => {
    const { world, view, field } = await commentOn("!touch ran #.txt", "Why?");
    world.provider.reply(say("Because."));
    await field.press("Enter");
    await view.page.getByRole("article", { name: "StemCode" }).nth(1).waitFor();
    assert.ok(!world.exists("ran"));
    assert.match(contentOf(world.provider.requests.at(-1).messages.at(-1)), /!touch ran #\.txt:1: Why\?/);
  });

  it("leaves an input method its keys", async () => {
    const { view, field } = await commentOn("a.txt", "日本");
    // Safari ends the composition first, and marks the key only by its code.
    for (const key of ["Escape", "Enter"]) {
      for (const mark of [{ isComposing: true }, { keyCode: 229 }]) {
        await field.dispatchEvent("keydown", { key, ...mark });
        assert.deepEqual(await field.evaluateAll((all) => all.map((one: any) => one.value)), ["日本"]);
      }
    }
    await field.press("Escape");
    await field.waitFor({ state: "detached" });
    assert.equal(await view.composer.inputValue(), "");
  });

  it("keeps the lines after a completed mention", async () => {
    const view = await open(await createWorld({ files: { "cart.js": "" } }));
    await view.untilState("idle");
    await view.composer.fill("\n\n    code");
    await view.composer.evaluate((field: any) => field.setSelectionRange(0, 0));
    await view.composer.pressSequentially("@cart");
    await view.page.getByRole("option", { name: /cart\.js/ }).click();
    assert.equal(await view.composer.inputValue(), "@cart.js \n\n    code");
  });

  it("keeps an attachment that was sent along with a command", async () => {
    const world = await createWorld({ files: { "a.txt": "one\n" } });
    const view = await open(world);
    await view.untilState("idle");
    view.post({ type: "task", task: "attach", excerpt: { path: world.path("a.txt") } });
    await view.button("Remove a.txt").waitFor();
    await view.ask("/version");
    await view.button("Remove a.txt").waitFor();
  });

  it("sees a list that counts from 0 as it was numbered", async () => {
    const world = await createWorld();
    const view = await open(world);
    world.provider.reply(say("0. success\n1. failure"));
    await view.ask("Exit codes?");
    assert.equal(await view.page.getByRole("log").locator("ol").getAttribute("start"), "0");
  });
});
