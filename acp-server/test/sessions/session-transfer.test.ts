import assert from "node:assert/strict";
import { chmodSync, readFileSync, truncateSync } from "node:fs";
import { delimiter, join } from "node:path";
import { edit, say } from "../support/scripted-provider.ts";
import { createWorld } from "../support/world.ts";

async function afterEdit(answer = "Done.", options = {}) {
  const world = await createWorld({ files: { "a.txt": "one\n" } });
  const editor = await world.connect(options);
  world.provider.reply(edit("a.txt", "one", "two"), say(answer));
  await editor.prompt("apples <b>");
  return { world, editor };
}

describe("/export, /import and /share", () => {
  it("exports a page in which the model's markup is text, and keeps an existing file", async () => {
    const { world, editor } = await afterEdit(
      '**Bold** <script>alert(1)<img src=x ></script>\n\n<iframe src="x">\n\n![a](https://example.invalid/a.png) [b](javascript:alert(1))',
    );
    const name = `stemcode-${editor.sessionId.slice(0, 8)}.html`;
    const path = join(world.home, "exports", name);
    // Twice, since the second takes the place of the first without asking.
    for (const _ of [1, 2]) assert.equal((await editor.prompt("/export")).text, `Exported to \`${path}\`.`);
    assert.ok(!world.exists(name));
    const page = readFileSync(path, "utf8");
    assert.match(page, /apples &#60;b&#62;[^]*<del>-one<\/del>\n<ins>\+two<\/ins>[^]*<strong>Bold/);
    assert.doesNotMatch(page, /<(script|img|iframe|link|a)\b/);

    assert.match((await editor.prompt("/export html a.txt")).meta.failure, /exists and was kept/);
    assert.equal(world.read("a.txt"), "two\n");
  });

  it("continues an export in another home, also with CRLF and a byte-order mark", async () => {
    const { world, editor } = await afterEdit();
    await editor.prompt('/export "my chat.json"');
    const other = await createWorld({
      files: { "chat.json": `\ufeff${world.read("my chat.json").replaceAll("\n", "\r\n")}` },
    });
    const importer = await other.connect();
    await importer.load((await importer.prompt("/import chat.json")).meta.load);
    assert.deepEqual(importer.outcomes(), ["done"]);
    other.provider.reply(say("ok"));
    await importer.prompt("more");
    assert.match(other.provider.everything(), /apples.*search_and_replace.*Done\..*more/);
  });

  it("refuses a damaged or foreign file with the reason, and stays where it was", async () => {
    const { world, editor } = await afterEdit();
    await editor.prompt("/export json good.json");
    const good = world.read("good.json");
    const changed = (change) => {
      const archive = JSON.parse(good);
      change(archive);
      return archive;
    };
    const cases: [string | object | Uint8Array, RegExp][] = [
      [good.slice(0, 300), /damaged or cut short/],
      ["", /not a StemCode export/],
      ["null", /not a StemCode export/],
      [new Uint8Array([0x89, 0x50, 0, 0xff]), /not a StemCode export/],
      [{ messages: [] }, /not a StemCode export/],
      [changed((archive) => (archive.version = 99)), /newer StemCode/],
      [changed((archive) => archive.entries.splice(1, 1)), /entry 2 follows one that is missing/],
      [changed((archive) => archive.entries.push(null)), /no known type/],
      [changed((archive) => delete archive.entries.at(-2).type), /no known type/],
      [changed(({ entries }) => (entries.find(({ calls }) => calls).calls = 1)), /wrong `calls`/],
    ];
    for (const [content, reason] of cases) {
      world.write("bad.json", content);
      const { meta } = await editor.prompt("/import bad.json");
      assert.match(meta.failure, reason);
      assert.equal(meta.load, undefined);
    }
    truncateSync(world.path("bad.json"), 2 ** 30);
    assert.match((await editor.prompt("/import bad.json")).meta.failure, /1 GB, and the limit is 128 MB/);
    assert.match((await editor.prompt("/import none.json")).meta.failure, /no such file/);
  });

  it("shares through gh, and only after a yes", async () => {
    const world = await createWorld();
    const bin = join(world.base, "bin");
    world.write(
      "gh",
      '#!/bin/sh\n{ echo "$@"; cat; } > "$0.log"\necho https://gist.example.invalid/1\n',
      bin,
    );
    chmodSync(join(bin, "gh"), 0o755);
    const answers = ["no", "yes"];
    const editor = await world.connect({
      env: { PATH: bin + delimiter + process.env.PATH },
      answer: () => answers.shift(),
    });
    world.provider.reply(say("Pears."));
    await editor.prompt("apples");
    assert.match((await editor.prompt("/share")).text, /Nothing was shared/);
    assert.throws(() => readFileSync(join(bin, "gh.log")), /ENOENT/);
    assert.equal((await editor.prompt("/share")).text, "Shared at https://gist.example.invalid/1");
    assert.match(
      readFileSync(join(bin, "gh.log"), "utf8"),
      /^gist create --filename \S+\.md -\n# apples[^]*Pears\./,
    );
  });
});
