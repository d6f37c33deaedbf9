import assert from "node:assert/strict";
import { once } from "node:events";
import { chmodSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { request } from "node:http";
import { basename, delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { chromium, type Page } from "playwright-core";
import { launchBrowser, needChromium } from "../../../shared-core/test/chat-view/support/browser.ts";
import { afterTest } from "../support/cleanup.ts";
import { findProgram } from "../support/programs.ts";
import { call, say } from "../support/scripted-provider.ts";
import { eventually } from "../support/wait.ts";
import { createWorld, type RunOptions, type World } from "../support/world.ts";
import { startDisplay } from "./support/display.ts";
import { driveView, listChildren, runScenario } from "./support/scenario.ts";

async function startDesktop(world: World, args: string[], options?: RunOptions) {
  const child = world.spawn(["desktop", ...args], options);
  const [exited, stderr] = [once(child, "exit"), text(child.stderr)];
  const [url] = await once(createInterface(child.stdout), "line");
  return { child, exited, stderr, url: url as string };
}

/** Gives a PATH on which `name` is this script. */
function install(world: World, name: string, script: string) {
  world.write(`bin/${name}`, `#!/bin/sh\n${script}\n`, world.base);
  chmodSync(join(world.base, "bin", name), 0o755);
  return [join(world.base, "bin"), process.env.PATH].join(delimiter);
}

/** `fetch` would not let a test choose Host and Origin. */
async function ask(url: string, method = "GET", headers = {}) {
  const [response] = await once(request(url, { method, headers }).end(), "response");
  response.destroy();
  return response;
}

const readSide = (page: Page, cell: number) =>
  page.getByRole("region", { name: "Diff" }).locator(`td:nth-child(${cell})`).allTextContents();

describe("stemcode desktop", function () {
  this.timeout(180_000);

  it("passes the host scenario in a real window, and ends when that is closed", async function () {
    needChromium(this);
    const DISPLAY = await startDisplay(this);
    await runScenario(async (world) => {
      const flags =
        "--remote-debugging-port=0 --disable-gpu '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'";
      const PATH = install(
        world,
        "chromium",
        `echo "$@" > '${world.base}/argv'; exec '${findProgram("chromium")}' ${flags} "$@"`,
      );
      const { child, exited, url } = await startDesktop(world, [], { env: { DISPLAY, PATH } });
      const listProfiles = () =>
        readdirSync(join(world.home, "desktop")).filter((name) => name.startsWith("window-"));
      const port = await eventually(() => {
        const [profile = ""] = existsSync(join(world.home, "desktop")) ? listProfiles() : [];
        const file = join(world.home, "desktop", profile, "DevToolsActivePort");
        return existsSync(file) && /^\d+(?=\n)/.exec(readFileSync(file, "utf8"))?.[0];
      });
      const browser = await chromium.connectOverCDP(`http://127.0.0.1:${port}`);
      afterTest(() => (child.kill(), exited));
      const page = await eventually(() => browser.contexts()[0].pages()[0]);
      await page.waitForURL(url);
      assert.equal(await page.evaluate("Notification.permission"), "granted");
      assert.ok(!readFileSync(join(world.base, "argv"), "utf8").includes(new URL(url).pathname));
      return {
        page,
        pid: child.pid!,
        command: (name) =>
          page
            .getByRole("button", { name: name === "history" ? "History" : "New chat", exact: true })
            .click(),
        async seeDiff(_, oldText, newText) {
          await page.getByRole("region", { name: "Diff" }).waitFor();
          assert.deepEqual(
            [await readSide(page, 2), await readSide(page, 4)],
            [oldText, newText].map((side) => side.trimEnd().split("\n")),
          );
        },
        seeDiffClosed: () => page.getByRole("region", { name: "Diff" }).waitFor({ state: "detached" }),
        seeFile: (path, line) =>
          page
            .getByRole("region", { name: "File" })
            .locator("[aria-current=true]", { hasText: readFileSync(path, "utf8").split("\n")[line - 1] })
            .waitFor(),
        async close() {
          await page.close();
          assert.deepEqual(await exited, [0, null]);
          assert.deepEqual(listProfiles(), []);
        },
      };
    });
  });

  it("opens folders, keeps a draft and sessions for each, and ends after its last page", async function () {
    needChromium(this);
    const lines = Array.from({ length: 40 }, (_, at) => `line ${at + 1}\n`).join("");
    const world = await createWorld({ files: { "a.txt": lines } });
    world.write("other & more/x.txt", "", world.base);
    const browser = await launchBrowser();
    afterTest(() => browser.close());
    const page = await browser.newPage({ viewport: { width: 1200, height: 800 } });
    const { child, exited, url } = await startDesktop(world, ["--no-open"], { cwd: world.userHome });
    const { button, composer, see, send, faults } = driveView(page);
    await page.goto(url);

    await button("Open folder").click();
    const folder = page.getByRole("textbox", { name: "Folder" });
    await button("..").waitFor();
    await folder.fill("~/missing");
    await folder.press("Enter");
    await see(/missing: it is not a folder/);
    await button("..").click();
    await button("project").click();
    await button("project").waitFor({ state: "detached" });
    await button("Open").click();
    await see("What are we building?");

    const change = { path: "a.txt", search: "line 20\n", replace: "new A\nnew B\n" };
    world.provider.reply(call("search_and_replace", change), say("Done, unlike `gone.txt:3`."));
    await send("Split a line");
    await button("Open diff").click();
    await button("15 more lines").click();
    await page.getByRole("cell", { name: "line 1", exact: true }).first().waitFor();
    const row = (words: string) =>
      page.getByRole("row").filter({ hasText: words }).locator("td").allTextContents();
    assert.deepEqual(await row("new A"), ["20-", "line 20", "20+", "new A"]);
    assert.deepEqual(await row("new B"), ["", "21+", "new B"]);
    assert.deepEqual(await row("line 21"), ["21 ", "line 21", "22 ", "line 21"]);
    await page.getByRole("textbox", { name: "Message" }).press("Escape");
    await page.getByRole("region", { name: "Diff" }).waitFor({ state: "detached" });
    await button("Allow once").click();
    await button("New session").waitFor();
    await page.getByRole("link", { name: "gone.txt:3" }).click();
    await see(/There is no file .*gone\.txt/);
    await button("Stop").waitFor({ state: "hidden" });
    world.provider.reply(call("file_write", { path: "b.txt", content: "B\n" }), say("Written unseen."));
    await send("Write another");
    await button("Allow once").waitFor();
    await composer.fill("a draft");

    await button("Open folder…").click();
    await button("other & more").waitFor();
    await folder.fill("~/../other & more");
    await button("Open").click();
    await see("What are we building?");
    // The first folder's turn still waits, and is answered from the sidebar.
    const chats = page.getByRole("region", { name: "Chats" });
    await chats.getByRole("button", { name: /^Split a line project/ }).waitFor();
    await chats.getByRole("button", { name: "Allow once" }).click();
    await chats.getByText("Ready to review").waitFor();
    assert.equal(world.read("b.txt"), "B\n");
    assert.equal(await composer.inputValue(), "");

    // Two folders with one name.
    world.write("other & more/project/x.txt", "", world.base);
    await button("Open folder…").click();
    await button("..").waitFor();
    await folder.fill("~/../other & more/project");
    await button("Open").click();
    await button("other & more/project").waitFor();
    await button(`${basename(world.base)}/project`).click();
    await see("Written unseen.");
    assert.equal(await composer.inputValue(), "a draft");
    await button("Forget other & more/project").click();
    await button("Forget other & more").click();
    await eventually(() => readdirSync(join(world.home, "desktop/workspaces")).length === 1);
    assert.equal(listChildren(child.pid!, "--acp").length, 1);
    assert.deepEqual(faults, []);
    await page.close();
    assert.deepEqual(await exited, [0, null]);

    const again = await startDesktop(world, ["--no-open"], { cwd: world.userHome });
    const next = await browser.newPage();
    const view = driveView(next);
    await next.goto(again.url);
    await view.see("Done, unlike");
    again.child.kill("SIGINT");
    assert.deepEqual(await again.exited, [130, null]);
    await view.see("StemCode has ended.");
  });

  it("answers only requests with its token, its Host and its Origin", async () => {
    const { url } = await startDesktop(await createWorld(), ["--no-open"]);
    const { origin, hostname, port } = new URL(url);
    assert.equal(hostname, "127.0.0.1");
    const status = async (...args: Parameters<typeof ask>) => (await ask(...args)).statusCode;
    assert.match((await ask(url)).headers["content-security-policy"], /frame-ancestors 'none'/);
    assert.equal(await status(`${url}chat-view.js`), 200);
    assert.equal(await status(`${url}..%2Fstemcode.js`), 404);
    for (const path of ["/", "/chat-view.js", `/${"x".repeat(32)}/`, "//"])
      assert.ok([400, 403].includes(await status(origin + path)), path);
    assert.equal(await status(`${origin}/wrong/connect`, "POST", { origin }), 403);
    assert.equal(await status(url, "GET", { host: `example.invalid:${port}` }), 403);
    assert.equal(await status(url, "GET", { origin: "http://example.invalid" }), 403);
    assert.equal(await status(`${url}connect`, "POST", { origin: "null" }), 403);
    assert.equal(await status(`${url}connect`, "POST"), 403);
    assert.equal(await status(`${url}connect`, "POST", { origin }), 200);
  });

  it("falls back on the default browser, with an address that works once", async function () {
    // Elsewhere browsers are not found on PATH, so the user's own would open.
    if (process.platform !== "linux") this.skip();
    const world = await createWorld();
    install(world, "chromium", "exit 21");
    const PATH = install(world, "xdg-open", `echo "$1" > '${world.root}/opened'`);
    const { child, url, stderr } = await startDesktop(world, [], { env: { DISPLAY: "unused", PATH } });
    const ticket = await eventually(() => world.exists("opened") && world.read("opened").trim());
    assert.notEqual(ticket, url);
    assert.equal((await ask(ticket)).headers.location, url);
    assert.equal((await ask(ticket)).statusCode, 403);
    child.kill();
    assert.match(await stderr, /chromium showed no window.*visit the address/);
  });

  it("refuses a folder that does not exist", async () => {
    const { code, stderr } = await (await createWorld()).run(["desktop", "nowhere", "--no-open"]);
    assert.deepEqual([code, /nowhere is not a folder/.test(stderr)], [2, true]);
  });
});
