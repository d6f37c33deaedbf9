// A journal in format 2, which every later version must open whole. Never change the fixture to make this pass.
import assert from "node:assert/strict";
import { openFixture } from "./fixture.ts";

const { restore, typesIn, undoAndRedo } = openFixture("format-2");

describe("journal format 2", () => {
  it("has a fixture of every kind of record", () => {
    assert.equal(
      typesIn("journal/session/log.jsonl"),
      "branch commit declined ended format keep redo revert settled step turn",
    );
  });

  it("is undone to the start and redone to the end, with what a command did to git", async () => {
    const restored = await restore();
    const listRefs = () =>
      restored.world.git("for-each-ref", "--format=%(refname:short)", "refs/heads/side", "refs/tags");
    await undoAndRedo(restored, () => assert.equal(listRefs(), "side"));
    assert.equal(listRefs(), "v1");
  });
});
