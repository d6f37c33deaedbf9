import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { say } from "../support/scripted-provider.ts";
import { callTools } from "../support/tool-calls.ts";
import { eventually } from "../support/wait.ts";
import { createWorld, type World } from "../support/world.ts";

const FILES = {
  "src/net/back-off.ts":
    "// Waits longer after each failure.\nexport function computeRetryDelay(attempt: number) {\n  return 2 ** attempt;\n}\n",
  "src/net/client.ts":
    'import { computeRetryDelay } from "./back-off.ts";\nexport const send = () => [computeRetryDelay(1), computeRetryDelay(2)];\n',
  "src/billing/invoice.py":
    "\ufeffdef total(lines):\r\n    # Sales tax is rounded per line.\r\n    return sum(lines)\r\n",
  "test/back-off.test.ts": "// retry delay, retry delay, retry delay\n",
  "README.md": "How the retry delay is computed, and how tax is rounded.\n",
  ".github/CODEOWNERS": "* @all\r\n/src/billing/ @money # the rest\r\nsrc/* @top\r\n",
};

async function open(world: World) {
  const editor = await world.connect();
  const use = callTools(world, editor);
  const search = (query: string) => use("codebase_index", { action: "search", query });
  const names = async (query: string) => (await search(query)).match(/^[^\d\s]\S*\.\w+(?= \(|$)/gm) ?? [];
  return { editor, use, search, names, run: async (line: string) => (await editor.prompt(line)).text };
}

describe("the index", () => {
  it("ranks files for words, a symbol or a path, and leaves git's status clean", async () => {
    const world = await createWorld({ files: FILES, git: true });
    const { editor, use, search, names, run } = await open(world);
    assert.match(await run("/index"), /Not built yet. Files to index: 6/);
    assert.equal((await names("where do we compute delays between retries?"))[0], "src/net/back-off.ts");
    assert.deepEqual((await names("computeRetryDelay")).slice(0, 2), [
      "src/net/back-off.ts",
      "src/net/client.ts",
    ]);
    assert.equal((await names("net/client.ts"))[0], "src/net/client.ts");
    assert.equal((await names("tests of the retry delay"))[0], "test/back-off.test.ts");
    assert.match(
      await search("rounding of sales taxes"),
      /^src\/billing\/invoice.py \(owned by @money\)\n2\t# Sales tax is rounded per line.\t\[in total\]\n/,
    );
    assert.equal(await search("zebra"), "No file matches.");
    assert.match(await use("codebase_index", { action: "search" }), /needs query/);
    assert.match(
      await use("codebase_index", { action: "list" }),
      /^src\/net\/client.ts \(typescript, symbols: 1, @all\)$/m,
    );
    assert.match(await run("/index rebuild"), /Files read: 6.\nFiles: 6 \(typescript 3.*Symbols: 3/);
    assert.match(await run("/index list 1"), /CODEOWNERS.*\n\[1 of 6 files\]/);
    await editor.quit();
    assert.deepEqual([world.git("status", "--porcelain"), editor.approvals], ["", []]);
    const stored = fs
      .readdirSync(world.path(".stemcode/cache"))
      .map((name) => world.read(`.stemcode/cache/${name}`));
    assert.doesNotMatch(stored.join(), /Sales tax/);
  });

  it("prefers, of two like files, the one that a matching file imports", async () => {
    const files = {
      "a.py": "rate = 1\n",
      "z.py": "rate = 1\n",
      "checkout.py": "import z\n# checkout rate\n",
    };
    const { names } = await open(await createWorld({ files }));
    assert.deepEqual(await names("checkout rate"), ["checkout.py", "z.py", "a.py"]);
  });

  it("never answers from a stale entry, and reads only what changed, in a later session too", async () => {
    const world = await createWorld({ files: FILES });
    const first = await open(world);
    assert.deepEqual(await first.names("giraffe"), []);
    world.write("src/new/deep/zoo.go", "package zoo\nfunc Giraffe() {}\n");
    assert.deepEqual(await first.names("giraffe"), ["src/new/deep/zoo.go"]);
    fs.renameSync(world.path("src/new"), world.path("src/moved"));
    assert.deepEqual(await first.names("giraffe"), ["src/moved/deep/zoo.go"]);
    // A write through a hard link raises no event in the workspace.
    fs.linkSync(world.path("src/moved/deep/zoo.go"), join(world.base, "twin"));
    await first.run("/index update");
    world.write("twin", "package zoo\nfunc Penguin() {}\n", world.base);
    assert.deepEqual(await first.names("giraffe"), []);
    // A file that was read within a clock tick of its write is rightly read once more.
    await eventually(() => Date.now() - fs.statSync(join(world.base, "twin")).ctimeMs > 50);
    assert.deepEqual(await first.names("penguin"), ["src/moved/deep/zoo.go"]);
    await first.editor.quit();

    world.write("README.md", "An okapi.\n");
    const second = await open(world);
    assert.match(await second.run("/index update"), /Files read: 1.\nFiles: 7/);
    assert.deepEqual(await second.names("okapi"), ["README.md"]);
  });

  it("holds nothing ignored, hidden or secret, and drops a file once it is hidden", async () => {
    const names = [
      "open.ts",
      "later.ts",
      "build/out.ts",
      "private/a.ts",
      "denied.ts",
      ".env",
      "id_rsa",
      "node_modules/a/b.js",
    ];
    const world = await createWorld({
      files: {
        ...Object.fromEntries(names.map((name) => [name, "canary"])),
        ".gitignore": "build/\r\n",
        ".stemcode/.stemcodeignore": "private/\n",
        "app/.env": "API_TOKEN=abcdef0123456789xyz\n",
        "app/main.ts": 'const leaked = "abcdef0123456789xyz";\n',
      },
      settings: {
        Application: { Permissions: { rules: [{ tools: ["read"], patterns: ["denied.ts"], mode: "Deny" }] } },
      },
    });
    fs.symlinkSync(".env", world.path("link.ts"));
    const index = await open(world);
    assert.deepEqual(await index.names("canary"), ["later.ts", "open.ts"]);
    world.write(".stemcode/.stemcodeignore", "private/\nlater.ts\n");
    assert.deepEqual(await index.names("canary"), ["open.ts"]);
    assert.deepEqual(await index.names("leaked"), ["app/main.ts"]);
    assert.doesNotMatch(world.provider.everything(), /abcdef0123456789xyz/);
  });

  it("gets past a minified file, a link loop and a corrupt cache", async () => {
    const files = {
      ...FILES,
      "bundle.js": "var retry=1;".repeat(1_750_000),
      "small.js": "var retry=1;".repeat(5000),
    };
    const world = await createWorld({ files });
    fs.symlinkSync(".", world.path("src/loop"));
    fs.symlinkSync("self", world.path("self"));
    const ask = async (line: string) => (await world.run([line])).stdout;
    const expected = await ask("/index search retry bundle");
    assert.match(expected, /^bundle.js \(owned by @all\)\n(?!\d)/m);
    assert.doesNotMatch(expected, /small.js|loop/);
    const shards = fs.readdirSync(world.path(".stemcode/cache")).filter((name) => name.endsWith(".bin"));
    for (const name of shards.map((shard) => `.stemcode/cache/${shard}`))
      world.write(name, world.bytes(name).fill(7, 60));
    assert.equal(await ask("/index search retry bundle"), expected);
    world.write(".stemcode/cache/codebase-index.json", "{ broken");
    assert.match(await ask("/index update"), /Files read: 8/);
  });

  it("does not write through a cache folder that is a link", async () => {
    const world = await createWorld({ files: { "a.ts": "", ".stemcode/README.md": "" } });
    fs.symlinkSync(world.userHome, world.path(".stemcode/cache"));
    assert.match((await world.run(["/index update"])).stdout, /Files: 2.*kept in memory only/s);
    assert.ok(!fs.readdirSync(world.userHome).some((name) => /index|gitignore/.test(name)));
  });

  it("is updated after a task if the settings say so, and works without the embeddings that they ask for", async () => {
    const settings = { codebaseIndex: { autoUpdateAfterTask: true, embeddings: true } };
    const world = await createWorld({ files: FILES, settings });
    const { editor, run } = await open(world);
    world.provider.reply(say("Done."));
    await editor.prompt("go");
    await eventually(() => world.exists(".stemcode/cache/codebase-index.json"));
    assert.match(
      await run("/index search tax"),
      /invoice.py.*Ranking without embeddings: the model is not installed/s,
    );
  });
});
