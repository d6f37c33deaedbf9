// Puts what `scripts/record-formats.ts` recorded into a scratch workspace and home.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import type { Editor } from "../support/editor.ts";
import { createWorld, REPOSITORY, type World } from "../support/world.ts";
import { restoreSnapshot, takeSnapshot } from "./snapshot.ts";

const parseLines = (text: string) => text.split("\n").flatMap((line) => (line ? JSON.parse(line) : []));

/** The folders are spelled out, since where things lie is part of the format. */
const hashOf = (world: World) => createHash("sha256").update(world.root).digest("hex").slice(0, 16);
const relocate = (world: World, text: string) => text.replaceAll("/workspace", world.root);

export function openFixture(folderName: string) {
  const folder = join(REPOSITORY, "acp-server/test/fixtures", folderName);
  const read = (name: string) => fs.readFileSync(join(folder, name), "utf8");
  /** At the start, and after each turn that changed files. StemCode was killed during the last. */
  const states = JSON.parse(read("workspace-after-each-turn.json"));

  function placeLog(world: World, name: string) {
    const text = relocate(world, read(name));
    const { id } = parseLines(text)[0];
    const path = join(world.home, "sessions", hashOf(world), `${id}.jsonl`);
    world.write(path, text, "");
    return { id, path, text };
  }

  async function restore() {
    const world = await createWorld({
      settings: { Application: { Git: { AutoCommitAfterAiChanges: false } } },
    });
    restoreSnapshot(world.root, states.at(-1));
    if (fs.existsSync(join(folder, "repository.json"))) {
      fs.mkdirSync(world.path(".git"));
      restoreSnapshot(world.path(".git"), JSON.parse(read("repository.json")));
    }
    const log = placeLog(world, "session.jsonl");
    const journal = join(world.home, "journal/v1", hashOf(world));
    const running = join(journal, "running/1-00000000-00000000");
    fs.cpSync(join(folder, "journal/session"), join(journal, "sessions", log.id), { recursive: true });
    fs.cpSync(join(folder, "journal/running"), running, { recursive: true });
    for (const name of fs
      .readdirSync(journal, { recursive: true, encoding: "utf8" })
      .filter((name) => /\.jsonl?$/.test(name)))
      world.write(name, relocate(world, fs.readFileSync(join(journal, name), "utf8")), journal);
    // Its process was on another machine, so only age shows that it has ended.
    fs.utimesSync(running, 1e9, 1e9);
    const editor = await world.connect();
    await editor.load(log.id);
    return { world, editor, log };
  }

  /** Undoes every turn and then redoes it, checking the files at each step. */
  async function undoAndRedo({ world, editor }: { world: World; editor: Editor }, atStart = () => {}) {
    const seen = [takeSnapshot(world.root)];
    for (const command of ["/undo yes", "/redo"]) {
      if (command === "/redo") atStart();
      for (let turn = 1; turn < states.length; turn++) {
        await editor.prompt(command);
        seen.push(takeSnapshot(world.root));
      }
    }
    assert.deepEqual(seen, [...states.toReversed(), ...states.slice(1)]);
  }

  const typesIn = (...names: string[]) =>
    [...new Set(parseLines(names.map(read).join("")).map(({ type }): string => type))].sort().join(" ");

  return { placeLog, restore, typesIn, undoAndRedo };
}
