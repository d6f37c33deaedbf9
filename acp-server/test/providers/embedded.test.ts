// Everything up to loading the model. `scripts/checks/local-model.test.ts` runs the real runtime.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { locateModel, locateRuntime } from "../../../shared-core/src/providers/embedded/places.ts";
import { listFitting } from "../../../shared-core/src/providers/embedded/recommended.ts";
import { createWorld } from "../support/world.ts";
import { startHub } from "./support/hub.ts";
import { UNSET } from "./support/serve.ts";

const CONTENT = randomBytes(2 * 1024 * 1024);
const ID = "someone/model-GGUF:q8_0";
/** The runtime's folder is empty, so each set-up ends here. */
const LOAD_FAILS = /The embedded model failed \(Cannot find module/;

async function prepare({ runtime = true } = {}) {
  const hub = await startHub(CONTENT);
  const world = await createWorld({ env: { ...UNSET, HF_ENDPOINT: hub.url, HF_TOKEN: "hub-token" } });
  if (runtime) mkdirSync(locateRuntime(world.home), { recursive: true });
  return { hub, world, path: locateModel(world.home, ID) };
}

describe("the embedded model", () => {
  it("is sized to the machine's memory", () => {
    const best = (gigabytes: number) => listFitting(gigabytes * 1024 ** 3)[0].name;
    assert.deepEqual([3.8, 7.6, 15.4, 31.2, 64].map(best), [
      "Qwen 3.5 0.8B",
      "Qwen 3.5 4B",
      "Qwen 3.5 9B",
      "gpt-oss 20B",
      "Qwen 3.6 35B A3B",
    ]);
  });

  it("shows the sizes before anything is fetched", async () => {
    const { hub, world } = await prepare({ runtime: false });
    const answers = ["local", undefined, "no"];
    const editor = await world.connect({ answer: () => answers.shift() });
    await editor.prompt("/onboard");
    assert.match(
      JSON.stringify(editor.forms[1]),
      /2 MB to download.*runtime, node-llama-cpp, takes about \d+ MB/,
    );
    assert.match((await editor.prompt(`/onboard local ${ID}`)).text, /^Nothing was set up/);
    assert.match(editor.forms[2].message, /2 MB to download/);
    assert.deepEqual([hub.downloads, existsSync(join(world.home, "local"))], [[], false]);
  });

  it("is downloaded on from where a cancel or a broken connection left it", async () => {
    const { hub, world, path } = await prepare();
    hub.faults.push("hang", "cut");
    const editor = await world.connect({ answer: () => "yes" });
    const first = editor.prompt(`/onboard local ${ID}`);
    await editor.until(() => editor.notices().some((notice) => notice.includes("50% of 2 MB")));
    await editor.cancel();
    await first;
    assert.equal(existsSync(path), false);
    await assert.rejects(editor.prompt(`/onboard local ${ID}`), LOAD_FAILS);
    assert.match(editor.forms[1].message, /left of 2 MB/);
    assert.deepEqual(
      hub.downloads.map(({ range }) => Boolean(range)),
      [false, true, true],
    );
    assert.ok(
      hub.downloads.every(({ authorization }) => !authorization),
      "the token is only for the hub",
    );
    assert.ok(readFileSync(path).equals(CONTENT));
    assert.deepEqual(readdirSync(dirname(path)), ["Q8_0.gguf"]);
    assert.equal(existsSync(join(world.home, "agent-profile.json")), false);
  });

  it("is checked against its hash, and survives a server without ranges", async () => {
    const { hub, world, path } = await prepare();
    hub.faults.push("corrupt", "cut", "no-range");
    assert.match((await world.run([`/onboard local ${ID}`])).stderr, /does not match its checksum/);
    assert.deepEqual(readdirSync(dirname(path)), []);
    assert.match((await world.run([`/onboard local ${ID}`])).stderr, LOAD_FAILS);
    assert.ok(readFileSync(path).equals(CONTENT));
  });

  it("names the cure for a wrong name, a failing npm and a missing install", async () => {
    const { world } = await prepare({ runtime: false });
    world.write("bin/npm", `#!/bin/sh\necho > ${world.path("ran")}\n`);
    chmodSync(world.path("bin/npm"), 0o755);
    const editor = await world.connect({
      answer: () => "yes",
      env: {
        PATH: world.path("bin"),
        npm_config_offline: "true",
        STEMCODE_PROVIDER: "local",
        STEMCODE_MODEL: ID,
      },
    });
    const outcomeOf = (text: string) => editor.prompt(text).then((reply) => reply.text, String);
    assert.match(await outcomeOf("hi"), /not installed\. Run \/onboard local someone/);
    assert.match(await outcomeOf("/onboard local ../../x"), /does not name a model/);
    assert.match(await outcomeOf("/onboard local nobody/nothing"), /Check the name/);
    assert.match(
      await outcomeOf("/onboard local someone/model:Q2_K"),
      /no Q2_K file\. Choose from Q4_K_M, Q8_0, MXFP4/,
    );
    assert.match(await outcomeOf(`/onboard local ${ID}`), /npm could not install the runtime.*ENOTCACHED/);
    assert.ok(!world.exists("ran"), "the workspace's npm ran");
    assert.deepEqual(readdirSync(join(world.home, "local")), []);
  });
});
