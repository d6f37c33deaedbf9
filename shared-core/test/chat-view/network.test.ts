import assert from "node:assert/strict";
import { need, needSandbox } from "../../../acp-server/test/support/programs.ts";
import { say, shell } from "../../../acp-server/test/support/scripted-provider.ts";
import { createWorld } from "../../../acp-server/test/support/world.ts";
import { useBrowser } from "./support/page-host.ts";

describe("chat view: the session's network", () => {
  if (process.platform !== "linux") return;
  const open = useBrowser();

  it("asks about a host by its name, and opens a server's port by its link", async function () {
    needSandbox(this);
    need(this, "curl", "apt-get install curl");
    const world = await createWorld({
      files: { "server.cjs": 'require("http").createServer((_, r) => r.end("served")).listen(5174)' },
      settings: { Application: { Permissions: { shell_default: "Allow" } } },
    });
    const view = await open(world);
    world.provider.reply(
      shell("node server.cjs", { background: true }),
      shell("curl -s https://a.example"),
      say("Done."),
    );
    await view.send("Start it");
    await view.page.getByRole("heading", { name: /Connect to a\.example/ }).waitFor();
    await view.see(/permits uploads as well as downloads/);
    await view.page.getByRole("link", { name: /\/5174$/ }).click();
    const { url } = await view.until(() => view.last("openLink"));
    assert.equal(await (await fetch(url)).text(), "served");
    await view.button("Reject").click();
    await view.see("Done.");
  });
});
