import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { SCAN_LIMITS } from "../../../src/workspace/journal/scan-limits.ts";
import { openScanner } from "../../../src/workspace/journal/scanner.ts";
import { openObjectStore } from "../../../src/workspace/journal/object-store.ts";
import { setTimeout as sleep } from "node:timers/promises";
import { COMMIT_ALL, snapshot, useScratch } from "./scratch.ts";

describe("undoing commands", () => {
  const create = useScratch();
  const FILES = {
    "a.txt": "a\r\n\xe9\n",
    "src/b.txt": "b\n",
    "src/deep/c.txt": "c",
    ".gitignore": ".env.local\n",
  };

  for (const line of [
    "sed -i s/a/A/ a.txt && rm src/b.txt .env.local",
    "rm -r src",
    "mv src lib",
    "ln -f a.txt src/b.txt",
    "chmod 755 a.txt && chmod 700 src",
    "mkdir -p x/y/empty && echo new > x/y/z.txt",
    "rm a.txt && mkdir a.txt && echo in > a.txt/in",
    "rm -r src && echo file > src",
    "rm a.txt && ln -s src/b.txt a.txt && ln -sfn nowhere link",
    "mv src lib && ln -s lib src",
    "mkdir other && cp -p src/b.txt other/ && mv src was && mv other src",
    "mv a.txt a.bak && cp a.bak a.txt",
    "printf 'x\\0y' > src/b.txt && : > a.txt && echo odd > 'new\n`line'",
  ]) {
    it(`takes back and redoes: ${line.replace("\n", "\\n")}`, async () => {
      const scratch = create({ ...FILES, ".env.local": "KEY=1\n" });
      scratch.sh("chmod 600 .env.local && chmod 750 src/deep && ln -s a.txt link");
      // A file that is older than the command is told from one that the command made.
      await sleep(line.includes("cp ") ? 100 : 0);
      const before = scratch.snapshot();
      await scratch.run("t", line);
      const after = scratch.snapshot();
      assert.deepEqual((await scratch.undo("t")).conflicts, []);
      assert.deepEqual(scratch.snapshot(), before);
      await scratch.redo();
      assert.deepEqual(scratch.snapshot(), after);
    });
  }

  it("sees a same-sized write in the tick of the scan, and one that puts the time back", async () => {
    const scratch = create();
    for (let round = 0; round < 50; round++) {
      scratch.write("a", "old");
      await scratch.journal.recordCommand(`t${round}`, async () => scratch.write("a", "new"));
      assert.deepEqual(await scratch.changed(`t${round}`), ["modified a"]);
    }
    await scratch.run("t", "cp -p a ../a && printf NEW > a && touch -r ../a a");
    assert.deepEqual(await scratch.changed("t"), ["modified a"]);
  });

  it("counts neither a touch nor what the user did between commands", async () => {
    const scratch = create(FILES);
    await scratch.run("t", "touch a.txt");
    scratch.sh("echo mine > mine.txt && rm src/b.txt && echo more >> a.txt");
    await scratch.run("t", "echo x > x && rm x");
    assert.equal(await scratch.journal.latest(), undefined);
  });

  it("writes nothing in the workspace or in any .git, and works in nested repositories and worktrees", async () => {
    const scratch = create({ "top.txt": "top\n", "one/a.txt": "a\n", "two/b.txt": "b\n" });
    scratch.sh(
      `(cd one && ${COMMIT_ALL} && git worktree add -q ../tree); (cd two && ${COMMIT_ALL}); ${COMMIT_ALL}`,
    );
    const before = snapshot(scratch.root, { git: true });
    await scratch.run("t", "for f in top.txt one/a.txt two/b.txt tree/a.txt; do echo x >> $f; done");
    assert.equal((await scratch.changed("t")).length, 4);
    await scratch.undo("t");
    assert.deepEqual(snapshot(scratch.root, { git: true }), before);
  });

  it("says that a commit remains, even one made by a later turn", async () => {
    const scratch = create(FILES);
    scratch.sh(COMMIT_ALL);
    await scratch.edit("t1", "a.txt", "new");
    await scratch.run("t2", "git commit -qam New");
    assert.match((await scratch.undo("t1")).message, /A command committed.*remains/);
  });

  it("restores a small repository's files after its .git went with them", async () => {
    const scratch = create({ "sub/a.txt": "a\n" });
    scratch.sh(`cd sub && ${COMMIT_ALL}`);
    await scratch.run("t", "rm -rf sub");
    await scratch.undo("t");
    assert.equal(scratch.read("sub/a.txt"), "a\n");
  });

  it("covers ignored folders, and of a rebuilt one only the tracked files", async () => {
    const scratch = create({
      ".gitignore": "out/\ncache/\ndata/\n",
      "out/CMakeCache.txt": "",
      "out/kept": "k",
      "out/made": "m",
      "cache/CACHEDIR.TAG": "",
      "data/deep/app.db": "rows",
      "package.json": "{}",
    });
    scratch.sh(`${COMMIT_ALL} && git add -f out/kept`);
    await scratch.run(
      "t",
      "echo 1 > out/kept; echo 2 > out/made; rm -r cache data; mkdir node_modules; echo 3 > node_modules/n",
    );
    const { conflicts } = await scratch.undo("t");
    assert.deepEqual(["out/kept", "out/made", "node_modules/n", "data/deep/app.db"].map(scratch.read), [
      "k",
      "2\n",
      "3\n",
      "rows",
    ]);
    assert.deepEqual(conflicts, [scratch.path("cache")]);
  });

  for (const line of ["rm .gitignore && touch out/x", "mv out shown"]) {
    it(`never takes a rebuilt folder's files for new ones: ${line}`, async () => {
      const scratch = create({ ".gitignore": "out/\n", "out/CACHEDIR.TAG": "", "out/precious": "p" });
      await scratch.run("t", line);
      await scratch.run("t", "true");
      await scratch.undo("t");
      assert.ok(scratch.exists("out/precious") || scratch.exists("shown/precious"));
    });
  }

  it("covers a folder from the moment that it is no longer ignored", async () => {
    const scratch = create({ ".gitignore": "out/\n", "out/CACHEDIR.TAG": "", "out/a": "a" });
    await scratch.run("t1", "true");
    scratch.write(".gitignore", "");
    await scratch.run("t2", "rm out/a");
    assert.deepEqual(await scratch.changed("t2"), ["deleted out/a"]);
  });

  it("takes ignore rules from the repository above, unless they ignore the workspace", async () => {
    for (const [rules, expected] of [
      ["out/", ["added src/a"]],
      ["*", ["added out/CACHEDIR.TAG", "added src/a"]],
    ] as const) {
      const scratch = create({ "../../.gitignore": rules }, "packages/app");
      scratch.sh("git init -q ../..");
      await scratch.run("t", "mkdir out src && touch out/CACHEDIR.TAG src/a");
      assert.deepEqual(await scratch.changed("t"), expected);
    }
  });

  it("reads no file past the budget, says that it is lost, and keeps one that was only moved", async () => {
    const scratch = create({ small: "s" });
    scratch.sh("truncate -s 5G gone moved && mkfifo pipe");
    await scratch.run("t", "rm gone small && mv moved elsewhere");
    assert.match(scratch.notices[0].description!, /no earlier copy of gone, moved/);
    const { conflicts } = await scratch.undo("t");
    assert.deepEqual(conflicts, ["gone", "moved"].map(scratch.path));
    assert.deepEqual(fs.readdirSync(scratch.root).sort(), ["elsewhere", "pipe", "small"]);
  });

  it("restores a file that a command made too large to copy, and redoes that", async () => {
    const scratch = create({ a: "precious" });
    await scratch.run("t", "truncate -s 17M a");
    await scratch.undo("t");
    assert.equal(scratch.read("a"), "precious");
    await scratch.redo();
    assert.equal(fs.statSync(scratch.path("a")).size, 17 << 20);
  });

  it("past its limits says what it left out, and never takes that for new", async () => {
    const many = Object.fromEntries(Array.from({ length: 30 }, (_, at) => [`many/${at}`, "m"]));
    const scratch = create({ ...many, small: "s", large: "l".repeat(100) });
    const { root, home, base } = scratch;
    const scanner = openScanner({
      folder: join(base, "baseline"),
      copies: join(base, "copies"),
      roots: [root],
      home,
      limits: { ...SCAN_LIMITS, entries: 20, packedBytes: 50, budgetBytes: 50 },
    });
    await scanner.prepare();
    assert.deepEqual(scanner.listGaps(), [
      { path: scratch.path("many"), reason: "entries", bytes: undefined },
      { path: scratch.path("large"), reason: "budget", bytes: 100 },
    ]);
    scratch.sh("rm small large many/1*");
    const changes = await scanner.collect(openObjectStore(base));
    scanner.close();
    assert.deepEqual(
      changes.map(({ path, before }) => [path, before.kind]),
      [
        [scratch.path("small"), "file"],
        [scratch.path("large"), "unsaved"],
      ],
    );
  });

  it("never writes through a link that took a folder's place", async () => {
    const scratch = create({ "src/a": "a", "../outside/b": "b" });
    await scratch.run("t", "rm src/a && echo b > src/b");
    scratch.sh("rm -r src && printf 'b\\n' > ../outside/b && ln -s ../outside src");
    assert.deepEqual((await scratch.undo("t")).conflicts, [scratch.path("src/a")]);
    assert.deepEqual(fs.readdirSync(scratch.path("../outside")), ["b"]);
  });
});
