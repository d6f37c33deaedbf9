import assert from "node:assert/strict";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { VERSION } from "../../../shared-core/src/base/version.ts";
import { say } from "../support/scripted-provider.ts";
import { createWorld } from "../support/world.ts";
import { corrupt, setUp, WINDOWS } from "./support.ts";

describe("/update", function () {
  this.timeout(180_000);

  async function install(context: Mocha.Context) {
    const all = await setUp(context, WINDOWS, VERSION, { real: true });
    const { world, site, installer } = all;
    await installer.run(site.url);
    const binary = join(installer.prefix, "versions", installer.listVersions()[0], "dist/stemcode.js");
    const editor = await world.connect({ binary });
    const run = (line: string) => editor.prompt(line).then(({ text }) => text.trim(), String);
    return { ...all, binary, run };
  }

  it("looks only when asked, installs only what is newer and whole, and leaves open sessions working", async function () {
    const { world, site, release, installer, binary, run } = await install(this);
    site.requests.length = 0;
    world.provider.reply(say("Hello."));
    await run("Hi");
    assert.equal(site.requests.length, 0);
    assert.match(await run("/update"), /is up to date/);
    await release("0.0.9");
    assert.match(await run("/update now"), /is up to date/);
    corrupt(await release("99.0.0"));
    assert.match(await run("/update"), /99\.0\.0 is at .*\/latest.*\/update now/);
    assert.match(await run("/update now"), /does not match its checksum[^]*is still installed/);
    assert.equal(await installer.launch("--version"), VERSION);

    await release("99.0.0");
    assert.match(await run("/update NOW"), /^Installed StemCode 99\.0\.0/);
    assert.equal(await installer.launch("--version"), "99.0.0");
    // A second update leaves this version neither the latest nor the one before.
    if (!WINDOWS) fs.utimesSync(dirname(dirname(binary)), 1e9, 1e9);
    await release("99.1.0");
    await installer.run();
    assert.match(await run("/diff"), /changes/);
  });

  it("leaves editors a command that outlasts it", async function () {
    const { world, installer, binary } = await install(this);
    await world.run(["install", "zed", "--file", "zed.json"], { binary });
    const { command, args } = JSON.parse(world.read("zed.json")).agent_servers.StemCode;
    assert.deepEqual([dirname(command), args], [join(installer.prefix, "bin"), ["--acp"]]);
  });

  it("says how to update a copy that no installer made", async () => {
    const world = await createWorld();
    const { code, stdout, stderr } = await world.run(["/update now"]);
    assert.match(stdout + stderr, /runs from the clone in .*git pull/);
    assert.equal(code, 1);
    assert.match((await world.run(["/update later"])).stderr, /Use \/update to look/);
  });
});
