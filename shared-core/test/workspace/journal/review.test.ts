import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { deleteJournal } from "../../../src/workspace/journal/journal.ts";
import { numbered, signal, snapshot, useScratch } from "./scratch.ts";

const TEXT = numbered(30);
const change = (text: string, ...lines: number[]) =>
  lines.reduce((result, line) => result.replace(`line ${line}\n`, `changed ${line}\n`), text);

describe("undo beside the user's edits", () => {
  const create = useScratch();

  const encodings: Record<string, (text: string) => Buffer> = {
    "mixed endings and Latin-1": (text) =>
      Buffer.from(`\xe9\r${text.replaceAll("0\n", "0\r\n")}end`, "latin1"),
    "UTF-16LE": (text) => Buffer.from(`\ufeff\u010a${text}`, "utf16le"),
    "UTF-16BE": (text) => Buffer.from(`\ufeff\u010a${text}`, "utf16le").swap16(),
  };
  for (const [name, encode] of Object.entries(encodings)) {
    it(`keeps an edit on the very next line, byte for byte, in ${name}`, async () => {
      const scratch = create({ a: encode(TEXT) });
      await scratch.edit("t", "a", encode(change(TEXT, 5)));
      scratch.write("a", encode(change(TEXT, 5, 6)));
      await scratch.undo("t");
      assert.equal(scratch.read("a"), encode(change(TEXT, 6)).toString("latin1"));
    });
  }

  it("keeps an edit made between two steps of the turn, and a later chmod", async () => {
    const scratch = create({ a: TEXT });
    await scratch.edit("t", "a", change(TEXT, 5));
    scratch.write("a", change(TEXT, 5, 15));
    await scratch.edit("t", "a", change(TEXT, 5, 15, 25));
    scratch.sh("chmod 700 a");
    await scratch.undo("t");
    assert.deepEqual(scratch.snapshot(), { a: `700 ${change(TEXT, 15)}` });
  });

  it("leaves each conflicting file alone, names it, and undoes the rest", async () => {
    const scratch = create({
      same: TEXT,
      binary: "\0a",
      deleted: "d",
      recreated: "r",
      fine: "f",
    });
    await scratch.run(
      "t",
      "sed -i 's/line 9$/x/' same; printf b >> binary; echo >> deleted; rm recreated fine; echo a > added",
    );
    scratch.sh(
      "sed -i 's/^x/y/' same; printf c >> binary; rm deleted; echo mine > recreated; echo mine >> added",
    );
    const before = scratch.snapshot();
    const { conflicts, message } = await scratch.undo("t");
    assert.deepEqual(conflicts.sort(), ["added", "binary", "deleted", "recreated", "same"].map(scratch.path));
    assert.deepEqual(scratch.snapshot(), { ...before, fine: scratch.snapshot().fine });
    assert.equal(scratch.read("fine"), "f");
    assert.ok(!message.includes(scratch.home));
    await scratch.journal.undoTurns(["t"], signal, { onConflict: "copy" });
    assert.equal(scratch.read("same.before-undo"), TEXT);
  });

  it("goes back only to the user's version when they edited the agent's lines during the turn", async () => {
    const scratch = create();
    await scratch.edit("t", "a", "agent\n");
    scratch.write("a", "mine\n");
    await scratch.run("t", "rm a");
    assert.match((await scratch.undo("t")).message, /`a`: you edited the agent's lines during the turn/);
    assert.equal(scratch.read("a"), "mine\n");
  });

  it("keeps a moved file whose old place the user has filled", async () => {
    const scratch = create({ a: "precious" });
    await scratch.run("t", "mv a b");
    await scratch.run("t", "mv b c && touch unrelated");
    scratch.write("a", "mine");
    assert.deepEqual((await scratch.undo("t")).conflicts, ["a", "c"].map(scratch.path));
    assert.deepEqual([Object.keys(scratch.snapshot()), scratch.read("c")], [["a", "c"], "precious"]);
  });

  it("keeps a new folder that the user has put a file in", async () => {
    const scratch = create();
    await scratch.edit("t", "new/deep/a", "a");
    scratch.write("new/mine", "m");
    assert.deepEqual((await scratch.undo("t")).conflicts, []);
    assert.deepEqual(Object.keys(scratch.snapshot()), ["new", "new/mine"]);
  });

  it("redoes around an edit made after the undo", async () => {
    const scratch = create({ a: TEXT });
    await scratch.edit("t", "a", change(TEXT, 5));
    await scratch.undo("t");
    scratch.write("a", change(TEXT, 20));
    await scratch.redo();
    assert.equal(scratch.read("a"), change(TEXT, 5, 20));
    assert.equal(await scratch.redo(), undefined);
  });

  for (const damage of ["rm", "truncate -s 1"]) {
    it(`changes nothing when its copies are lost (${damage})`, async () => {
      const scratch = create({ a: "old" });
      await scratch.edit("t", "a", "new");
      scratch.sh(`${damage} ${scratch.home}/journal/v1/*/sessions/*/objects/*`);
      assert.match((await scratch.undo("t")).message, /`a`: its saved copy is missing/);
      assert.equal(scratch.read("a"), "new");
    });
  }

  it("records a write that then throws, and refuses one that it cannot record", async () => {
    const scratch = create({ a: "old" });
    const failing = async () => Promise.reject((scratch.write("a", "half"), new Error("broken")));
    await assert.rejects(scratch.journal.recordEdit("t", [scratch.path("a")], failing), /broken/);
    assert.deepEqual(await scratch.changed("t"), ["modified a"]);
    scratch.sh(`rm -r ${scratch.home}/journal && touch ${scratch.home}/journal`);
    await assert.rejects(scratch.edit("u", "a", "newer"), /could not have been undone. Cannot write/);
    assert.equal(scratch.read("a"), "half");
  });
});

describe("keeping and reverting", () => {
  const create = useScratch();

  async function withThreeHunks() {
    const scratch = create({ a: TEXT });
    await scratch.edit("t", "a", change(TEXT, 2, 15, 28).replace("changed 2\n", "changed 2\nextra\n"));
    const read = () => scratch.journal.read("t", scratch.path("a"));
    const ids = (await read()).hunks.map(({ id }) => id);
    const decide = (decision: "keep" | "revert", hunkId?: string) =>
      scratch.journal.decide({ turnId: "t", path: scratch.path("a"), hunkId, decision });
    return { scratch, read, ids, decide };
  }

  it("numbers hunks as a unified diff does, and follows them through later edits", async () => {
    const { scratch, read, ids } = await withThreeHunks();
    scratch.write("a", `mine\n${scratch.read("a").replace("changed 28", "mine")}`);
    const { hunks } = await read();
    assert.deepEqual(hunks[1], {
      id: ids[1],
      oldStart: 12,
      newStart: 13,
      lines: [
        " line 12",
        " line 13",
        " line 14",
        "-line 15",
        "+changed 15",
        " line 16",
        " line 17",
        " line 18",
      ],
      state: "pending",
      currentLine: 17,
    });
    assert.deepEqual(
      hunks.map(({ currentLine }) => currentLine),
      [3, 17, undefined],
    );
    const file = {
      path: scratch.path("a"),
      status: "modified",
      added: 4,
      removed: 3,
      binary: false,
      source: "edit",
    };
    assert.deepEqual(await scratch.journal.list(), [
      { turnId: "t", undone: false, files: [{ ...file, state: "pending" }] },
    ]);
  });

  it("reverts one hunk, keeps the others, then undoes and redoes both", async () => {
    const { scratch, read, ids, decide } = await withThreeHunks();
    const agents = scratch.read("a");
    assert.match((await decide("revert", ids[0])).modelNote!, /reverted one hunk[^]*`a`/);
    assert.equal(scratch.read("a"), change(TEXT, 15, 28));
    assert.equal((await decide("keep")).modelNote, undefined);
    assert.deepEqual(
      (await read()).hunks.map(({ state }) => state),
      ["reverted", "kept", "kept"],
    );
    assert.equal((await scratch.open("first").list())[0].files[0].state, "kept");
    await scratch.undo("t");
    assert.equal(scratch.read("a"), TEXT);
    await scratch.redo();
    await scratch.redo();
    assert.equal(scratch.read("a"), agents);
  });

  it("counts a turn as undone once every hunk is reverted", async () => {
    const { scratch, ids, decide } = await withThreeHunks();
    for (const at of [1, 2, 0]) await decide("revert", ids[at]);
    assert.equal(scratch.read("a"), TEXT);
    assert.equal(await scratch.journal.latest(), undefined);
  });

  it("refuses a hunk of an earlier version, an unknown file and an unknown turn", async () => {
    const { scratch, ids, decide } = await withThreeHunks();
    await scratch.edit("t", "a", change(TEXT, 9));
    await assert.rejects(decide("revert", ids[0]), /has no hunk/);
    await assert.rejects(scratch.journal.read("t", scratch.path("b")), /did not change/);
    await assert.rejects(scratch.journal.decide({ turnId: "u", decision: "keep" }), /no longer kept/);
  });

  it("removes a new file with the folders made for it, once they are empty", async () => {
    const scratch = create();
    await scratch.run("t", "mkdir -p x/y && echo a > x/y/a && echo b > x/b");
    for (const [name, left] of [
      ["x/y/a", ["x", "x/b"]],
      ["x/b", []],
    ] as const) {
      await scratch.journal.decide({ turnId: "t", path: scratch.path(name), decision: "revert" });
      assert.deepEqual(Object.keys(scratch.snapshot()), left);
    }
  });

  it("shows no text of a secret or hidden file, and tells the model of no hidden one", async () => {
    const scratch = create({
      ".env": "A=1\n",
      "private.txt": "p\n",
      ".stemcode/.stemcodeignore": "private.txt\n",
    });
    await scratch.run("t", "echo B=2 >> .env && echo q >> private.txt");
    for (const name of [".env", "private.txt"])
      assert.deepEqual(await scratch.journal.read("t", scratch.path(name)), { hunks: [] });
    assert.doesNotMatch((await scratch.undo("t")).modelNote!, /private/);
    assert.equal(scratch.read("private.txt"), "p\n");
  });
});

describe("the stored journal", () => {
  const create = useScratch();
  const sessions = (scratch) =>
    scratch.sh(`ls ${scratch.home}/journal/v1/*/sessions`).split("\n").filter(Boolean);

  it("touches no disk until something changes, and is then private", async () => {
    const scratch = create({ a: "a" });
    const { journal, home } = scratch;
    await Promise.all([
      journal.endTurn("t"),
      journal.list(),
      journal.latest(),
      journal.redo(signal),
      journal.changedPaths(),
    ]);
    assert.equal(fs.existsSync(home), false);
    await scratch.run("t", "echo b > a");
    assert.equal(fs.statSync(join(home, "journal")).mode & 0o777, 0o700);
    for (const [name, entry] of Object.entries(snapshot(home))) assert.match(entry, /^[67]00/, name);
  });

  it("gives each session its own turns, and a new one the workspace's latest", async () => {
    const scratch = create();
    const second = scratch.open("second");
    await scratch.edit("t1", "a", "a");
    await scratch.run("t2", "sleep 0.01; echo b > b", second);
    const latest = await Promise.all(
      [scratch.journal, second, scratch.open("new")].map((journal) => journal.latest()),
    );
    assert.deepEqual(
      latest.map((turn) => [turn?.turnId, turn?.foreign]),
      [
        ["t1", false],
        ["t2", false],
        ["t2", true],
      ],
    );
    await Promise.all(["x", "y", "z"].map((id) => scratch.open(id).undoTurns(["t2", "t1"], signal)));
    assert.deepEqual(scratch.snapshot(), {});
    assert.equal((await second.list())[0].undone, true);
    await scratch.open("newer").redo(signal);
    assert.deepEqual(Object.keys(scratch.snapshot()), ["a", "b"]);
  });

  it("prunes by age, then the oldest by size, and deletes on request", async () => {
    const scratch = create();
    for (const id of ["ancient", "older", "newer", "active"])
      await scratch.edit(id, id, id, scratch.open(id));
    scratch.sh(`cd ${scratch.home}/journal/v1; rm pruned; cd */sessions; truncate -s 5G older/objects/x newer/objects/x
      age() { find $1 -exec touch -d "$2 days ago" {} +; }; age ancient 31; age older 3; age newer 2`);
    await scratch.edit("t", "a", "a");
    assert.deepEqual(sessions(scratch), ["active", "first", "newer"]);
    await deleteJournal(scratch.home, "newer");
    await deleteJournal(scratch.home, "../..");
    assert.deepEqual(sessions(scratch), ["active", "first"]);
  });
});
