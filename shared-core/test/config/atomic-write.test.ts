import assert from "node:assert/strict";
import * as fs from "node:fs";
import { stageWrite, writeAtomic } from "../../src/system/atomic-write.ts";
import { createWorkspace } from "../files/fixture.ts";

/** Root may write anything, so it acts as `nobody` for a moment. */
async function unprivileged(action: () => Promise<unknown>) {
  const root = process.geteuid?.() === 0;
  if (root) process.seteuid!(65_534);
  try {
    await action();
  } finally {
    if (root) process.seteuid!(0);
  }
}

describe("writeAtomic", () => {
  const modeOf = (path: string) => fs.statSync(path).mode & 0o777;

  it("makes folders, sets a given mode and keeps an existing one and its owner", async () => {
    const w = createWorkspace();
    const path = w.path("a/b/c");
    await writeAtomic(path, "1", { mode: 0o640 });
    if (process.geteuid?.() === 0) fs.chownSync(path, 1234, 5678);
    const { uid, gid } = fs.statSync(path);
    await writeAtomic(path, Uint8Array.of(50));
    const now = fs.statSync(path);
    assert.deepEqual(
      [w.read("a/b/c"), modeOf(path), now.uid, now.gid, w.list().length],
      ["2", 0o640, uid, gid, 3],
    );
  });

  it("writes through a link, also a dangling one", async () => {
    const w = createWorkspace();
    fs.symlinkSync("target", w.path("link"));
    for (const content of ["1", "2"]) await writeAtomic(w.path("link"), content);
    assert.deepEqual([w.read("target"), fs.readlinkSync(w.path("link"))], ["2", "target"]);
  });

  it("leaves nothing of a write that is discarded", async () => {
    const w = createWorkspace();
    await (await stageWrite(w.path("a/b/c"), "1")).discard();
    assert.deepEqual(w.list(), []);
  });

  it("refuses a file that may not be written, and writes one in a closed folder", async () => {
    const w = createWorkspace({ locked: "old", "closed/open": "old" });
    for (const [path, mode] of [
      [w.base, 0o755],
      [w.root, 0o777],
      [w.path("locked"), 0o444],
      [w.path("closed/open"), 0o666],
      [w.path("closed"), 0o555],
    ] as const) {
      fs.chmodSync(path, mode);
    }
    await unprivileged(async () => {
      await assert.rejects(writeAtomic(w.path("locked"), "new"), {
        code: "storage",
        message: /permission was denied/,
      });
      await assert.rejects(writeAtomic(w.path("closed/new"), "new"), /permission was denied/);
      await writeAtomic(w.path("closed/open"), "newer");
    });
    fs.chmodSync(w.path("closed"), 0o755);
    assert.deepEqual([w.read("locked"), w.read("closed/open"), w.list().length], ["old", "newer", 3]);
  });
});
