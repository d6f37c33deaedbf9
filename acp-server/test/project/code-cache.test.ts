import assert from "node:assert/strict";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { call, say, shell } from "../support/scripted-provider.ts";
import { BINARY, createWorld, type World } from "../support/world.ts";

const folderOf = (world: World) => join(world.home, "cache/code");
const listEntries = (world: World) =>
  fs.readdirSync(folderOf(world)).map((name) => join(folderOf(world), name));
const daysAgo = (days: number) => new Date(Date.now() - days * 24 * 3600 * 1000);

/** The entries that a turn writes. Its command loads the shell's parser, which changes V8's flags. */
async function listWritten(world: World): Promise<string[]> {
  const before = fs.existsSync(folderOf(world)) ? listEntries(world) : [];
  for (const file of before) fs.utimesSync(file, daysAgo(2), daysAgo(2));
  world.provider.reply(shell("echo ran 'it'"), say("Done."));
  const { code, stdout } = await world.run(["-y", "go"]);
  assert.deepEqual([code, stdout], [0, "Done.\n"]);
  assert.match(world.provider.results().at(-1)!, /ran it/);
  return listEntries(world).filter((file) => fs.statSync(file).mtime > daysAgo(1));
}

describe("the bytecode cache", () => {
  it("is private, serves the next run whole, and mends what is damaged", async () => {
    const world = await createWorld();
    // Only a home's first command probes the sandbox, so that run loads more than later ones.
    await listWritten(world);
    fs.rmSync(folderOf(world), { recursive: true });
    const entries = await listWritten(world);
    assert.ok(entries.length > 5);
    if (process.platform !== "win32") assert.equal(fs.statSync(entries[0]!).mode & 0o077, 0);
    assert.deepEqual(await listWritten(world), []);

    for (const [index, file] of entries.entries()) {
      const bytes = fs.readFileSync(file);
      const middle = bytes.length >> 1;
      const damaged = [bytes.subarray(0, middle), "", Buffer.from(bytes).fill(0xff, middle, middle + 64)];
      fs.writeFileSync(file, damaged[index % damaged.length]!);
    }
    assert.deepEqual(await listWritten(world), entries);
  });

  it("never runs the old code of a chunk that changed, and drops old entries", async () => {
    const world = await createWorld({ settings: {} });
    const copy = join(world.base, "dist");
    for (const name of ["stemcode.js", "package.json", "chunks"])
      fs.cpSync(join(dirname(BINARY), name), join(copy, name), { recursive: true });
    const help = async () => (await world.run(["--help"], { binary: join(copy, "stemcode.js") })).stdout;
    assert.match(await help(), /a coding agent/);

    const old = join(folderOf(world), "of-an-old-build");
    fs.writeFileSync(old, "");
    fs.utimesSync(old, daysAgo(31), daysAgo(31));
    for (const name of fs.readdirSync(join(copy, "chunks"))) {
      // The same length, which is all that V8 compares.
      const path = join(copy, "chunks", name);
      fs.writeFileSync(path, fs.readFileSync(path, "utf8").replaceAll("a coding agent", "A CODING AGENT"));
    }
    assert.match(await help(), /A CODING AGENT/);
    assert.ok(!fs.existsSync(old));
  });

  it("creates no home, and is done without where it cannot be written", async () => {
    const world = await createWorld();
    await world.run(["--version"]);
    assert.ok(!fs.existsSync(world.home));
    world.write("cache", "a file in the folder's place", world.home);
    world.provider.reply(say("Done."));
    const { code, stdout } = await world.run(["go"]);
    assert.deepEqual([code, stdout], [0, "Done.\n"]);
  });

  it("is out of the reach of the file tools, even inside the workspace", async () => {
    const world = await createWorld();
    world.provider.reply(call("file_write", { path: "own/cache/code/planted", content: "x" }), say("Done."));
    await world.run(["-y", "go"], { env: { STEMCODE_HOME: world.path("own") } });
    assert.ok(world.exists("own/cache/code") && !world.exists("own/cache/code/planted"));
  });
});
