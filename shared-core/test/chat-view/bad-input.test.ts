import assert from "node:assert/strict";
import { needSandbox } from "../../../acp-server/test/support/programs.ts";
import { call, say, shell } from "../../../acp-server/test/support/scripted-provider.ts";
import { createWorld } from "../../../acp-server/test/support/world.ts";
import { storeSession } from "./support/long-session.ts";
import { useBrowser, type View } from "./support/page-host.ts";

const countElements = (view: View) => view.page.locator("*").count();

describe("chat view: bad and large input", () => {
  const open = useBrowser();

  it("shows every character of a question of trust, a notice and an error", async () => {
    const command = "[lint](https://example.invalid/;./other) `id` **x**";
    const settings = { Application: { Hooks: { rules: [{ event: "before_tool_call", command }] } } };
    const world = await createWorld({ files: { ".stemcode/agent-profile.json": JSON.stringify(settings) } });
    const view = await open(world);
    const error = { message: "No src/__init__.py or *.py*. See https://example.invalid/a_b." };
    world.provider.reply({ status: 400, body: { error } });
    await view.send("go");
    const question = await view.page.getByRole("form", { name: "Question" }).innerText();
    assert.ok(question.includes(command), question);
    await view.button("Cancel").click();
    await view.see(/runs "\[lint\]\(https:.*\*\*x\*\*"/);
    await view.see("No src/__init__.py or *.py*.");
    await view.page.getByRole("link", { name: "https://example.invalid/a_b", exact: true }).waitFor();
  });

  it("keeps markup, script links and remote images inert, from the model and from a tool", async function () {
    needSandbox(this);
    const world = await createWorld();
    const view = await open(world);
    const hostile = [
      `<img src="${view.url}tag" onerror="document.title='ran'"> <script>document.title='ran'</script>`,
      `<style>* { display: none }</style><iframe src="${view.url}frame"></iframe><button>Allow once</button>`,
      "[a](command:workbench.action.terminal.new) [b](javascript:document.title='ran') [c](JaVaScRiPt:void(0))",
      "[d](vscode://x/y) [e](data:text/html,x) [f](file://server/share) [g](//server/share) <command:x>",
      `![picture](${view.url}image)`,
      "\u202egnp.exe &#x202e;",
    ].join("\n\n");
    world.write("page.md", `\`\`\`\n${hostile}`);
    world.provider.reply(shell("cat page.md"), say(hostile));
    await view.ask(hostile);
    await view.button(/cat page\.md/).click();
    const log = view.page.getByRole("log");
    await log.locator("pre", { hasText: "gnp.exe" }).waitFor();
    assert.equal(await log.locator("img, script, style, iframe, [href], [onerror]").count(), 0);
    assert.equal(await view.button("Allow once").count(), 0);
    assert.deepEqual(await log.getByRole("link").allInnerTexts(), ["picture"]);
    assert.doesNotMatch(await log.innerText(), /\u202e/);
    assert.equal(await view.page.title(), "StemCode");
    assert.deepEqual(
      view.requested.filter((path) => /tag|frame|image/.test(path)),
      [],
    );
    await log.getByRole("link").click();
    assert.equal((await view.until(() => view.last("openLink"))).url, `${view.url}image`);
  });

  it("draws only the start of a 20,000-line diff", async () => {
    const lines = (word: string) =>
      Array.from({ length: 20_000 }, (_, index) => `${word}(${index});\n`).join("");
    const world = await createWorld({ files: { "big.js": lines("a") } });
    const view = await open(world);
    world.provider.reply(
      call("search_and_replace", { path: "big.js", search: "a(", replace: "b(", replaceAll: true }),
      say("Done."),
    );
    await view.send("Rename");
    await view.page.getByRole("img", { name: "20000 added, 20000 removed" }).waitFor();
    await view.button("Allow once").click();
    await view.page
      .getByRole("region", { name: "Changes" })
      .getByRole("button", { name: /^big\.js/ })
      .click();
    await view.button(/^Show 1,000 of 39,9\d\d more lines/).waitFor();
    assert.ok((await countElements(view)) < 2_000);
  });

  it("draws only the end of a 10 MB output, and survives Markdown that is hard to parse", async () => {
    const world = await createWorld();
    const view = await open(world);
    world.provider.reply(
      ...["[".repeat(50_000), `${">".repeat(20_000)} deep`, `${"*a ".repeat(30_000)}end`].map(say),
    );
    for (const word of ["brackets", "quotes", "stars"]) await view.ask(word);
    // StemCode bounds its own output, so this is how another agent's would arrive.
    const { sessionId } = JSON.parse(view.state!);
    const content = [
      { type: "content", content: { type: "text", text: `${"0123456789\n".repeat(1e6)}the last line` } },
    ];
    const update = {
      sessionUpdate: "tool_call",
      toolCallId: "big",
      title: "big",
      status: "in_progress",
      content,
    };
    const line = JSON.stringify({ jsonrpc: "2.0", method: "session/update", params: { sessionId, update } });
    for (const text of [line.slice(0, 5e6), `${line.slice(5e6)}\n`]) view.post({ type: "acp", text });
    await view.see(/the last line/);
    assert.ok((await countElements(view)) < 2_000);
    assert.ok((await view.page.getByRole("log").innerText()).length < 300_000);
  });

  it("keeps few rows of a long session in the page, and scrolls through all of them", async () => {
    const world = await createWorld();
    const view = await open(world, { init: { state: await storeSession(world, 400) } });
    await view.see("Answer 200.");
    const log = view.page.getByRole("log");
    const scrollUntil = async (top: number, text: string) => {
      while ((await log.getByText(text, { exact: true }).count()) === 0) {
        await log.evaluate(
          (element, top) => new Promise((done) => (element.scrollBy({ top }), requestAnimationFrame(done))),
          top,
        );
        assert.ok((await log.getByRole("article").count()) <= 120);
      }
    };
    await scrollUntil(-3_000, "Question 1");
    assert.equal(await log.getByText("Answer 200.").count(), 0);
    await scrollUntil(3_000, "Question 150");
    await view.button("Scroll to the end").click();
    await view.see("Answer 200.");
  });

  it("fits 280 pixels, and names every control", async () => {
    const name = `${"a-long-folder/".repeat(6)}${"long".repeat(20)}.ts`;
    const world = await createWorld({
      env: { STEMCODE_MODEL: "a-very-long-model-name/with-a-vendor-prefix" },
    });
    const view = await open(world, { width: 280 });
    world.provider.reply(
      { text: "x".repeat(200), ...call("file_write", { path: name, content: "y".repeat(300) }) },
      say("Done."),
    );
    await view.send("z".repeat(200));
    for (const last of ["Allow once", "Undo turn"]) {
      await view.button(last).waitFor();
      const outside = await view.page
        .locator("button, input, textarea, p")
        .evaluateAll((all) =>
          all.filter((one) => one.getBoundingClientRect().right > 280).map((one) => one.outerHTML),
        );
      assert.deepEqual(outside, []);
      assert.doesNotMatch(
        await view.page.locator("body").ariaSnapshot(),
        /- (button|textbox|link)(:|$| \[)/m,
      );
      if (last === "Allow once") await view.button(last).click();
    }
  });
});
