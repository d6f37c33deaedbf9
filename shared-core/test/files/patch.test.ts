import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { createTwoFilesPatch } from "diff";
import fc from "fast-check";
import { createWorkspace, patchOf } from "./fixture.ts";

const TWINS = "class A:\n  def run():\n    pass\nclass B:\n  def run():\n    pass\n";

describe("apply_patch", () => {
  it("takes a file's mode, and what was seen of it, along through moves", async () => {
    const w = createWorkspace({ unread: "x\n", read: "y\n" });
    fs.chmodSync(w.path("unread"), 0o755);
    const { mode } = fs.statSync(w.path("unread"));
    await w.call("file_read", { path: "read" });
    const move = (from, to) => [`*** Update File: ${from}`, `*** Move to: ${to}`];
    await w.call("apply_patch", patchOf(...move("unread", "a"), ...move("a", "b"), ...move("read", "c")));
    await assert.rejects(w.call("file_write", { path: "b", content: "z" }), /you have not read it/);
    assert.equal(fs.statSync(w.path("b")).mode, mode);
    assert.match(await w.call("file_write", { path: "c", content: "z" }), /Replaced c/);
  });

  it("adds, updates, moves and deletes", async () => {
    const w = createWorkspace({ a: "\uFEFF1\r\n2 \r\n\r\n3\r\n", old: "x\n", gone: "y\n" });
    fs.chmodSync(w.path("old"), 0o755);
    const { mode } = fs.statSync(w.path("old"));
    const summary = await w.call(
      "apply_patch",
      patchOf(
        "*** Add File: d/new",
        "+hello",
        "+",
        "*** Update File: a",
        "@@",
        " 2",
        "",
        "-3",
        "+three",
        "+four",
        "",
        "*** Update File: old",
        "*** Move to: d/moved",
        "-x",
        "+z",
        "*** Delete File: gone",
        "*** Update File: a",
        "-1",
        "+one",
      ),
    );
    assert.equal(summary, "Created d/new.\nUpdated a.\nDeleted old.\nCreated d/moved.\nDeleted gone.");
    assert.deepEqual(
      [
        fs.readdirSync(w.root),
        w.read("a"),
        w.read("d/new"),
        w.read("d/moved"),
        fs.statSync(w.path("d/moved")).mode,
      ],
      [["a", "d"], "\uFEFFone\r\n2 \r\n\r\nthree\r\nfour\r\n", "hello\n\n", "z\n", mode],
    );
  });

  it("places a hunk by its anchors, its line number or the end of the file", async () => {
    const change = ["-    pass", "+    go()"];
    for (const input of [
      patchOf("*** Update File: f", "@@ class B:", "@@   def run():", ...change),
      patchOf("*** Update File: f", "@@", ...change, "*** End of File"),
      { patch: ["```diff", "--- f", "+++ f", "@@ -7,9 +7,2 @@", ...change, "```"].join("\r\n") },
    ]) {
      const w = createWorkspace({ f: TWINS });
      await w.call("apply_patch", input);
      assert.equal(w.read("f"), TWINS.replace(/pass\n$/, "go()\n"));
    }
  });

  it("says how to mend a patch, and changes no file", async () => {
    const w = createWorkspace({ a: "1\n", f: TWINS });
    const good = ["*** Update File: a", "-1", "+2"];
    const faults: [object, RegExp][] = [
      [patchOf(...good, "*** Update File: f", "-    pass", "+x"), /Hunk 1 for f matches at lines 3, 6/],
      [patchOf(...good, "*** Update File: f", "@@ def run():", "-    pass", "+x"), /matches at lines 3, 6/],
      [
        patchOf(...good, "*** Update File: f", " class B:", "-  def walk():"),
        /no file was changed[^]*5\t {2}def run/,
      ],
      [patchOf("*** Update File: f", "-class A:", "@@", "-class A:", "+x"), /Two hunks change line 1/],
      [patchOf(...good, "*** Update File: f", "class B:"), /Line 6 of the patch: start each line/],
      [patchOf(...good, "*** Delete File: nothing"), /nothing does not exist/],
      [patchOf(...good, "*** Add File: f", "+x"), /you have not read it/],
      [patchOf("*** Delete File: f", "*** Add File: f", "+x"), /you have not read it/],
      [patchOf("*** Update File: a", "*** Move to: f"), /which exists/],
      [{ patch: ["*** Begin Patch", ...good].join("\n") }, /cut short/],
      [patchOf("*** Edit File: f", "-class A:", ...good), /Line 2 of the patch: each file starts with/],
      [{ patch: "--- a\n+++ a\n@@\n-1\n```\n+2\n" }, /Line 6 of the patch: it belongs to no hunk/],
      [{ patch: "change 1 to 2" }, /names no file[^]*Begin Patch/],
      [{ patch: "diff --git a/a b/a\nold mode 100644\nnew mode 100755\n" }, /Use a shell command/],
    ];
    for (const [input, message] of faults) await assert.rejects(w.call("apply_patch", input), message);
    assert.deepEqual([w.list(), w.read("a"), w.read("f")], [["a", "f"], "1\n", TWINS]);
  });

  it("takes back the files that it wrote when a later one fails", async () => {
    const w = createWorkspace({ a: "1\n", gone: "x" });
    // `n` can be staged as a file, but is a folder by the time that it is renamed into place.
    const input = patchOf(
      "*** Update File: a",
      "-1",
      "+2",
      "*** Delete File: gone",
      "*** Add File: n/x",
      "+x",
      "*** Add File: m",
      "+m",
      "*** Add File: m/x",
      "+x",
    );
    await assert.rejects(w.call("apply_patch", input), /is a folder/);
    assert.deepEqual([w.list(), w.read("a")], [["a", "gone"], "1\n"]);
  });

  it("applies what git diff prints", async () => {
    const before = {
      "q.sql": "-- a\nselect 1",
      "é x.txt": "1\n",
      old: "same\n".repeat(9),
      gone: "bye\n",
      "b/keep": "k\n",
    };
    const after = {
      "q.sql": "++ b\nselect 1\n",
      "é x.txt": "2",
      renamed: before.old,
      empty: "",
      "b/keep": "K\n",
      "a/new": "n",
    };
    const [source, target] = [createWorkspace(before), createWorkspace(before)];
    const git = (...args: string[]) =>
      execFileSync("git", args, {
        cwd: source.root,
        encoding: "utf8",
        env: { PATH: process.env.PATH, HOME: source.base },
      });
    git("init", "-q");
    git("add", "-A");
    const tree = git("write-tree").trim();
    for (const name of Object.keys(before)) fs.rmSync(source.path(name));
    for (const [name, content] of Object.entries(after)) source.write(name, content);
    git("add", "-A");
    await target.call("apply_patch", { patch: git("diff", "--cached", "-M", tree) });
    const files = target.list().filter((name) => fs.statSync(target.path(name)).isFile());
    assert.deepEqual(
      Object.fromEntries(files.map((name) => [name.replace("\\", "/"), target.read(name)])),
      after,
    );
  });

  it("turns any text into any other, given their unified diff", async () => {
    const w = createWorkspace();
    const text = fc
      .tuple(
        fc.array(fc.constantFrom("a", "b", "", " c", "-- d", "@@"), { maxLength: 12 }),
        fc.constantFrom("", "\n"),
      )
      .map(([lines, end]) => lines.join("\n") + end);
    const property = fc.asyncProperty(text, text, fc.nat(3), async (before, after, context) => {
      fc.pre(before !== after);
      w.write("f", before);
      await w.call("apply_patch", {
        patch: createTwoFilesPatch("f", "f", before, after, "", "", { context }),
      });
      assert.equal(w.read("f"), after);
    });
    await fc.assert(property, { seed: 7, numRuns: 500 });
  });
});
