import assert from "node:assert/strict";
import * as fs from "node:fs";
import fc from "fast-check";
import { createScratch, numbered, type Scratch, signal } from "./scratch.ts";

const NAMES = ["a", "b", "d/c", "d/e/f"];

const action = fc.record({
  who: fc.constantFrom("edit", "command", "user"),
  what: fc.constantFrom("insert", "insert", "replace", "replace", "cut", "remove", "chmod", "move"),
  name: fc.constantFrom(...NAMES),
  other: fc.constantFrom(...NAMES),
  line: fc.nat(12),
  endsTurn: fc.boolean(),
});

/** Every line that is written is unique, and names its author. */
function perform(scratch: Scratch, { who, what, name, other, line }, serial: number) {
  const exists = scratch.exists(name);
  const lines = exists ? (scratch.read(name).match(/.*\n/g) ?? []) : [];
  if (what === "insert" || what === "replace" || what === "cut") {
    const added = what === "cut" ? [] : [`${who} ${serial}\n`];
    scratch.write(
      name,
      lines.toSpliced(line % (lines.length + 1), what === "insert" ? 0 : 1, ...added).join(""),
    );
  } else if (exists && what === "remove") fs.rmSync(scratch.path(name));
  else if (exists && what === "chmod") fs.chmodSync(scratch.path(name), line % 2 ? 0o755 : 0o600);
  else if (exists && other !== name) {
    scratch.write(other, "");
    fs.renameSync(scratch.path(name), scratch.path(other));
  }
}

const usersLines = (scratch: Scratch) =>
  new Set(
    Object.values(scratch.snapshot())
      .join("")
      .match(/user \d+\n/g),
  );

async function play(actions, check: (scratch: Scratch, turns: string[], start: object) => Promise<void>) {
  const scratch = createScratch({ a: numbered(12), "d/c": numbered(6) });
  try {
    const start = scratch.snapshot();
    const turns = ["t0"];
    for (const [serial, step] of actions.entries()) {
      const run = async () => perform(scratch, step, serial);
      const paths = [step.name, step.other].map(scratch.path);
      if (step.who === "user") await run();
      else if (step.who === "edit") await scratch.journal.recordEdit(turns.at(-1)!, paths, run);
      else await scratch.journal.recordCommand(turns.at(-1)!, run);
      if (step.endsTurn) turns.push(`t${turns.length}`);
    }
    await check(scratch, turns.reverse(), start);
  } finally {
    await scratch.remove();
  }
}

describe("any sequence of edits, commands and the user's own changes", () => {
  const actions = fc.array(action, { minLength: 2, maxLength: 14, size: "max" });
  const runs = { seed: Number(process.env.STEMCODE_TEST_SEED ?? 7), numRuns: 100 };

  it("undo then redo is the identity, and undo loses no line of the user's", () =>
    fc.assert(
      fc.asyncProperty(actions, (steps) =>
        play(steps, async (scratch) => {
          const states: object[] = [];
          for (let turn; (turn = await scratch.journal.latest());) {
            states.push(scratch.snapshot());
            const mine = usersLines(scratch);
            await scratch.undo(turn.turnId);
            // A conflict keeps the turn open until the user settles it.
            await scratch.journal.undoTurns([turn.turnId], signal, { onConflict: "leave" });
            assert.notEqual((await scratch.journal.latest())?.turnId, turn.turnId);
            const left = usersLines(scratch);
            assert.deepEqual(
              [...mine].filter((line) => !left.has(line)),
              [],
            );
          }
          for (const state of states.reverse()) {
            assert.deepEqual((await scratch.redo())?.conflicts, []);
            assert.deepEqual(scratch.snapshot(), state);
          }
        }),
      ),
      runs,
    ));

  it("without the user, undoing every turn at once gives the start back", () =>
    fc.assert(
      fc.asyncProperty(actions, (steps) =>
        play(
          steps.filter(({ who }) => who !== "user"),
          async (scratch, turns, start) => {
            const end = scratch.snapshot();
            assert.deepEqual((await scratch.undo(...turns)).conflicts, []);
            assert.deepEqual(scratch.snapshot(), start);
            await scratch.redo();
            assert.deepEqual(scratch.snapshot(), end);
          },
        ),
      ),
      runs,
    ));
});
