// After any commands and their undo, every earlier byte is back, or an approval said that it could not be undone.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { COMMIT_ALL, snapshot } from "../../../shared-core/test/workspace/journal/scratch.ts";
import { call, say, shell } from "../support/scripted-provider.ts";
import { eventually } from "../support/wait.ts";
import { createWorld } from "../support/world.ts";
import { moveToSmallDisk, needSmallDisk } from "./small-disk.ts";

const FILES = {
  tracked: "src/a.txt",
  modified: "src/b.txt",
  untracked: "notes.txt",
  ignored: "data/app.db",
  large: "big.csv",
  "ignored and large": "data/sets/big.bin",
  nested: "lib/c.txt",
};

const COMMANDS: Record<string, (file: string) => string> = {
  delete: (file) => `rm ${file}`,
  "delete the folder": (file) => `rm -rf ${file.split("/")[0]}`,
  "delete by script": (file) => `f=${file.split("/")[0]}; rm -rf "$f"`,
  move: (file) => `mkdir -p moved && mv ${file} moved/`,
  "move the folder": (file) => `mv ${file.split("/")[0]} renamed`,
  overwrite: (file) => `head -c 3 ${file} > t && mv t ${file}`,
  "overwrite in place": (file) => `printf XX | dd of=${file} conv=notrunc`,
  compress: (file) => `gzip -f ${file}`,
  "git clean": () => "git clean -ffdx",
  "git reset": () => "git reset --hard HEAD~1",
  "git stash": () => "git stash -a && git stash drop",
  "git commit": (file) => `git add -f ${file} && git commit -qm More`,
  "git init": () => "rm -rf .git && git init -q",
  "git absorb": () => "rm -rf lib/.git && git add lib",
};

const scenario = fc.record({
  steps: fc.array(
    fc.record({
      command: fc.constantFrom(...Object.keys(COMMANDS)),
      file: fc.constantFrom(...Object.values(FILES)),
      asksToWrite: fc.boolean(),
      meanwhile: fc.constantFrom("nobody", "the user", "another session"),
    }),
    { minLength: 2, maxLength: 4 },
  ),
  copyBudgetMB: fc.constantFrom(2048, 2),
  fillsDisk: fc.boolean(),
});

type Scenario = typeof scenario extends fc.Arbitrary<infer S> ? S : never;

/** What the few draws of the default seed miss. */
const EXAMPLE: Scenario = {
  steps: [
    {
      command: "overwrite in place",
      file: FILES["ignored and large"],
      asksToWrite: true,
      meanwhile: "nobody",
    },
    { command: "move", file: FILES.nested, asksToWrite: false, meanwhile: "nobody" },
    { command: "delete", file: FILES.ignored, asksToWrite: false, meanwhile: "nobody" },
    { command: "delete the folder", file: FILES.nested, asksToWrite: false, meanwhile: "another session" },
  ],
  copyBudgetMB: 2048,
  fillsDisk: false,
};

function listUnplayed(played: Scenario[]) {
  const steps = played.flatMap((one) => one.steps);
  const seen = new Set([
    ...steps.flatMap(({ command, file, meanwhile }) => [
      command,
      meanwhile,
      !command.startsWith("git") && file,
    ]),
    ...played.flatMap(({ copyBudgetMB, fillsDisk }) => [copyBudgetMB, fillsDisk ? "full" : "room"]),
  ]);
  const all = [
    ...Object.keys(COMMANDS),
    ...Object.values(FILES),
    "the user",
    "another session",
    2,
    2048,
    "full",
    "room",
  ];
  return all.filter((kind) => !seen.has(kind));
}

async function play({ steps, copyBudgetMB, fillsDisk }: Scenario) {
  const world = await createWorld({
    files: { ".gitignore": "data/\nlib/\n", [FILES.tracked]: "a\n", [FILES.modified]: "b\n" },
    git: true,
    settings: { Application: { Git: { AutoCommitAfterAiChanges: false }, Undo: { copyBudgetMB } } },
  });
  const sh = (cwd: string, line: string) =>
    execFileSync("sh", ["-c", line], { cwd, env: world.env }).toString();
  for (const [kind, name] of Object.entries(FILES))
    world.write(name, kind.includes("large") ? Buffer.alloc(1_200_000, name) : `${kind}\n`);
  sh(world.root, `git commit -qm Second ${FILES.tracked} && cd lib && ${COMMIT_ALL}`);
  const disk = await moveToSmallDisk(world, 32);
  const path = (name: string) => join(disk.root, name);
  const readHistory = () =>
    sh(disk.root, "for r in . lib; do git --git-dir=$r/.git log --all --format='%H %D' 2>&1; done; true");
  const [before, history] = [snapshot(disk.root), readHistory()];
  const editor = await disk.connect();

  const written = { "the user": [] as string[], "another session": [] as string[] };
  for (const [at, { command, file, asksToWrite, meanwhile }] of steps.entries()) {
    const wait = meanwhile === "nobody" ? "" : "touch waiting; while [ -e waiting ]; do sleep 0.01; done";
    const fill = fillsDisk && at === steps.length - 1 ? "yes > out.log" : "";
    const line = [COMMANDS[command]!(file), wait, fill].filter(Boolean).join("; ");
    const name = `meanwhile-${at}`;
    const others =
      meanwhile === "another session"
        ? [call("file_write", { path: name, content: name }), say("Done.")]
        : [];
    world.provider.reply(shell(line, asksToWrite ? { allowWrite: [file] } : {}), ...others, say("Done."));
    // On a full disk the turn may fail, which loses nothing.
    const turn = editor.prompt("go").catch((error: unknown) => assert.ok(fill, String(error)));
    if (meanwhile !== "nobody") {
      await eventually(() => fs.existsSync(path("waiting")));
      if (meanwhile === "the user") fs.writeFileSync(path(name), name);
      else await (await disk.connect()).prompt("write");
      written[meanwhile].push(name);
      fs.rmSync(path("waiting"));
    }
    await turn;
  }
  if (fillsDisk) fs.rmSync(path("out.log"));
  const after = snapshot(disk.root);

  const told = [(await editor.prompt("/rewind 1 files yes")).text];
  const warnings = JSON.stringify(editor.approvals).match(/A change to [^"]* cannot be undone/g) ?? [];
  const isExcused = (name: string) => warnings.some((warning) => warning.includes(` ${name} (`));
  const undone = snapshot(disk.root);
  const lost = Object.keys(before).filter((name) => undone[name] !== before[name] && !isExcused(name));
  assert.deepEqual(lost, [], told.join("\n"));
  assert.equal(readHistory(), history, told.join("\n"));
  for (const name of written["another session"]) assert.equal(undone[name]?.slice(4), name);

  // The user confirmed an undo of files that they had saved meanwhile, and can still have them back.
  await editor.prompt("/redo");
  const redone = snapshot(disk.root);
  for (const name of written["the user"]) assert.equal(redone[name], after[name], name);
  await editor.quit();
}

describe("any commands, on any kind of file", () => {
  it("lose nothing that the user was not asked about", async function () {
    needSmallDisk(this);
    const numRuns = Number(process.env.STEMCODE_TEST_RUNS ?? 5);
    this.timeout(numRuns * 30_000);
    const seed = Number(process.env.STEMCODE_TEST_SEED ?? 7);
    const played: Scenario[] = [];
    const property = fc.asyncProperty(scenario, (drawn) => (played.push(drawn), play(drawn)));
    await fc.assert(property, { seed, numRuns, examples: [[EXAMPLE]], endOnFailure: true });
    if (!process.env.STEMCODE_TEST_SEED && !process.env.STEMCODE_TEST_RUNS)
      assert.deepEqual(listUnplayed(played), []);
  });
});
