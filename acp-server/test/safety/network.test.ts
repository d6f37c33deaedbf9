import assert from "node:assert/strict";
import { readdirSync, readlinkSync } from "node:fs";
import { need, needSandbox } from "../support/programs.ts";
import { say, shell } from "../support/scripted-provider.ts";
import { startSite } from "../support/site.ts";
import { callTools } from "../support/tool-calls.ts";
import { eventually } from "../support/wait.ts";
import { createWorld } from "../support/world.ts";

const SERVER = `require("http")
  .createServer((_, response) => response.setHeader("content-type", "text/html").end("<p>From the session"))
  .listen(5173, "localhost", () => console.log(require("fs").readlinkSync("/proc/self/ns/net")));`;

describe("the network of a session", () => {
  before(function () {
    needSandbox(this);
    need(this, "curl", "apt-get install curl");
  });

  it("tells a script which host was refused, and follows a rule for it", async () => {
    const site = await startSite({ "/": "page" });
    const allow = (patterns) => ({
      Application: {
        Permissions: { shell_default: "Allow", rules: [{ mode: "Allow", tools: ["network"], patterns }] },
      },
    });
    const results = [];
    for (const pattern of ["other.example", site.host]) {
      const world = await createWorld({ settings: allow([pattern]) });
      world.provider.reply(shell(`curl -s ${site.url} | tail`), say("Done."));
      const { stderr } = await world.json(["-p", "go"]);
      results.push([
        world.provider.results().at(-1),
        stderr.includes(`nobody to ask: Connect to ${site.host}`),
      ]);
    }
    assert.match(results[0][0], /refused the connection to 127\.0\.0\.1:\d+\. .*Nobody is here/);
    assert.deepEqual([results[0][1], results[1]], [true, ["page\n[exit code 0]", false]]);
  });

  if (process.platform !== "linux") return;

  it("asks about a background command's host after its turn has ended", async () => {
    const site = await startSite({ "/": "page" });
    const world = await createWorld();
    const editor = await world.connect();
    const command = `echo waiting; until [ -e go ]; do sleep 0.05; done; curl -s ${site.url}`;
    await callTools(world, editor)("shell_command", { command, background: true });
    world.write("go", "");
    await eventually(() => site.requests.length > 0);
    assert.equal(editor.approvals.at(-1).toolCall.title, `Connect to ${site.host}`);
  });

  it("lets a steer hold back a call that waits behind a background command's question", async () => {
    const site = await startSite({ "/": "page" });
    const world = await createWorld();
    const approve = ({ toolCall }) => (toolCall.kind === "fetch" ? new Promise(() => {}) : "once");
    const editor = await world.connect({ approve });
    const command = `echo waiting; curl -s ${site.url}`;
    await callTools(world, editor)("shell_command", { command, background: true });
    await eventually(() => editor.approvals.length === 2);
    world.provider.reply(shell("touch unwanted"), say("As you wish."));
    const turn = editor.prompt("go");
    await eventually(() => editor.of("tool_call_update").some(({ title }) => title === "touch unwanted"));
    await editor.send("_stemcode/steer", { prompt: [{ type: "text", text: "Leave it." }] });
    assert.match((await turn).text, /As you wish/);
    assert.equal(world.exists("unwanted"), false);
  });

  it("lets the web tools reach a server unasked, and ends with StemCode when that is killed", async function () {
    need(this, "chromium", "apt-get install chromium");
    const world = await createWorld({ files: { "server.cjs": SERVER } });
    const editor = await world.connect();
    const use = callTools(world, editor);
    let told = await use("shell_command", { command: "node server.cjs", background: true });
    while (!told.includes("link is")) told += await use("terminal", { action: "read" });
    for (const tool of ["web_fetch", "headless_browser"])
      assert.match(await use(tool, { url: "http://localhost:5173/" }), /From the session/, tool);
    assert.equal(editor.approvals.length, 1);
    const [, link] = /Port 5173: (\S+)/.exec((await editor.prompt("/terminals")).text);
    assert.match(await (await fetch(link)).text(), /From the session/);

    const [name] = /net:\[\d+\]/.exec(told);
    const isMember = (pid) => {
      try {
        return readlinkSync(`/proc/${pid}/ns/net`) === name;
      } catch {
        return false;
      }
    };
    assert.ok(readdirSync("/proc").some(isMember));
    await editor.kill();
    await eventually(() => !readdirSync("/proc").some(isMember));
    await assert.rejects(fetch(link));
  });
});
