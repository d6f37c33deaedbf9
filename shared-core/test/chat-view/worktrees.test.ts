import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { edit, say, type Scripted } from "../../../acp-server/test/support/scripted-provider.ts";
import { eventually } from "../../../acp-server/test/support/wait.ts";
import { createWorld } from "../../../acp-server/test/support/world.ts";
import { lines } from "../../../acp-server/test/support/worktrees.ts";
import { useBrowser } from "./support/page-host.ts";

const settings = { Application: { Permissions: { file_write: "Allow" } } };
const change = (line: number, text: string) => edit("a.txt", `line ${line}\n`, `${text}\n`);

describe("worktrees in the chat view", () => {
  const open = useBrowser();

  it("applies chosen hunks around unsaved typing, undoes that, and keeps a branch", async () => {
    const world = await createWorld({ files: { "a.txt": lines() }, git: true, settings });
    const view = await open(world);
    const card = view.page.getByRole("region", { name: "Worktree" });
    await view.untilState("idle");
    await view.page.getByRole("radio", { name: "In a worktree" }).click();
    world.provider.reply(change(2, "first"), change(19, "second"), say("Done."));
    await view.send("Change it");
    await card.getByRole("button", { name: /^1 file to apply/ }).click();
    assert.equal(world.read("a.txt"), lines());
    await card.getByRole("button", { name: /^a\.txt/ }).click();
    await card.getByRole("checkbox", { name: "Apply the change at line 2", exact: true }).uncheck();
    view.buffers.set(world.path("a.txt"), lines({ 10: "typed" }));
    await view.button("Apply selected").click();
    await view.see("Applied 1 file to your checkout");
    assert.equal(world.read("a.txt"), lines({ 10: "typed", 19: "second" }));

    await view.page.reload();
    await card.getByRole("button", { name: "Undo", exact: true }).click();
    await view.see("Took the apply back");
    assert.equal(world.read("a.txt"), lines({ 10: "typed" }));
    await card.getByRole("button", { name: /^1 file to apply/ }).click();
    await view.button("Keep as a branch…").click();
    await card.getByRole("textbox", { name: "Branch name" }).fill("idea");
    await view.button("Create the branch").click();
    await view.see("Kept the work as the branch");
    assert.equal(`${world.git("show", "idea:a.txt")}\n`, lines({ 2: "first", 19: "second" }));
  });

  it("tries a prompt three ways, and discards the others only after a yes", async () => {
    const world = await createWorld({ files: { "a.txt": lines() }, git: true, settings });
    let count = 0;
    const model: Scripted = ({ messages }) =>
      messages.at(-1).role === "tool" ? say("Done.") : change(5, `way ${++count}`);
    world.provider.reply(...Array(6).fill(model));
    const view = await open(world, { width: 900 });
    await view.untilState("idle");
    await view.page.getByRole("radio", { name: "Try it N ways" }).click();
    await view.button("Add an attempt").click();
    await view.send("Improve it");
    for (const way of [1, 2, 3]) await view.see(`way ${way}`);

    await view.page.reload();
    await view.button("Compare 3 attempts").click();
    const best = view.page.getByRole("region", { name: /^Attempt \d/ }).filter({ hasText: "way 2" });
    await best.getByRole("button", { name: "Pick" }).click();
    const copies = () => readdirSync(join(world.home, "worktrees")).length;
    assert.equal(copies(), 3);
    await view.button("Discard the rest").click();
    await view.button("Apply").click();
    await view.see("Applied 1 file");
    assert.equal(world.read("a.txt"), lines({ 5: "way 2" }));
    await eventually(() => copies() === 1);
  });

  it("says why there can be no worktree, and keeps the message", async () => {
    const view = await open(await createWorld());
    await view.untilState("idle");
    await view.page.getByRole("radio", { name: "Try it N ways" }).click();
    await view.send("Improve it");
    await view.see("A worktree needs a git repository");
    assert.equal(await view.composer.inputValue(), "Improve it");
    await view.composer.fill("Again");
    await view.page.getByRole("radio", { name: "In a worktree" }).click();
    await view.see("A worktree needs a git repository");
    await view.page.getByRole("radio", { name: "Here", checked: true }).waitFor();
  });
});
