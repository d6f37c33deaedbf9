// Installs the real runtime and model, about 320 MB, in a scratch home.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { createWorld } from "../../acp-server/test/support/world.ts";

// npm and the download need this machine's registry, proxy and certificate settings.
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("STEMCODE_")));

describe("embeddings", () => {
  it("are installed on demand, find a file that shares no word with the question, and switch off", async function () {
    this.timeout(900_000);
    const world = await createWorld({
      env,
      files: {
        "a.py": "def refund(payment):\n    # Reimburses a customer's purchase.\n    pass\n",
        "b.py": "def resize(image):\n    # Scales a photo's pixels.\n    pass\n",
      },
    });
    const run = async (line: string) => {
      const { code, stdout, stderr } = await world.run([line]);
      assert.equal(code, 0, stderr);
      return stdout;
    };
    assert.match(await run("/index search give money back"), /No file matches/);
    assert.match(await run("/index embeddings on"), /Embeddings: on\./);
    assert.match(await run("/index search give money back"), /^```\na.py\n1\tdef refund/);
    assert.match(await run("/index search make pictures smaller"), /^```\nb.py\n/);
    assert.match(await run("/index embeddings off"), /Embeddings: off/);
    assert.match(await run("/index search give money back"), /No file matches/);
  });

  it("are refused as soon as a mirror has sent more than 64 MB", async function () {
    this.timeout(900_000);
    // The answer never ends, so only the limit can bring this error.
    const mirror = createServer((_, response) => response.write(Buffer.alloc(65 * 1024 * 1024)));
    await once(mirror.listen(0, "127.0.0.1").unref(), "listening");
    const world = await createWorld({
      env: { ...env, HF_ENDPOINT: `http://127.0.0.1:${mirror.address().port}` },
    });
    const { code, stdout, stderr } = await world.run(["/index embeddings on"]);
    mirror.close();
    assert.equal(code, 1);
    assert.match(stdout + stderr, /tokenizer\.json is not the expected file.*HF_ENDPOINT/);
  });
});
