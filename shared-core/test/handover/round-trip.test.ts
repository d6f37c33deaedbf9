import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { createPair, lines, move, patchOf, type Side, snapshot } from "./fixture.ts";

const RUNS = {
  seed: Number(process.env.SEED ?? 11),
  numRuns: Number(process.env.RUNS ?? 4),
  endOnFailure: true,
};
const noise = Buffer.concat(
  Array.from({ length: 200 }, (_, at) => createHash("sha256").update(`${at}`).digest()),
);
const NAMES = [
  "a.txt",
  "crlf.txt",
  "noise.bin",
  "dir",
  "dir/b",
  "dir/b/c",
  "-x y",
  'q"\\\t\n',
  "é 😀",
  ":(top)*",
];
const name = fc.constantFrom(...NAMES);
const piece = fc.constantFrom(
  "a",
  "b\n",
  "b\n",
  "\n",
  "\r\n",
  "\r",
  "\xff",
  "\xef\xbb\xbf",
  "\0",
  "diff --git a/x b/x\n",
  "\\ No newline\n",
  "-- a\n",
  "@@ -1 +1 @@\n",
);
const text = fc.array(piece, { maxLength: 6 }).map((pieces) => pieces.join(""));
const action = fc.oneof(
  { weight: 2, arbitrary: fc.record({ kind: fc.constant("write"), name, text }) },
  {
    weight: 4,
    arbitrary: fc.record({ kind: fc.constant("splice"), name, text, at: fc.nat(200), cut: fc.nat(9) }),
  },
  {
    weight: 3,
    arbitrary: fc.record({ kind: fc.constantFrom("delete", "chmod", "link", "commit", "restore"), name }),
  },
);

function act(
  side: Side,
  step: { kind: string; name: string; text?: string; at?: number; cut?: number },
  start: string,
) {
  const path = join(side.root, step.name);
  if (step.kind === "commit")
    return void (side.git("add", "-A"), side.git("commit", "-qm", "Work", "--allow-empty"));
  if (step.kind === "restore") return void side.git("checkout", "-f", start, "--", "a.txt");
  for (const folder of ["dir", "dir/b"].filter((folder) => step.name.startsWith(`${folder}/`))) {
    const stat = fs.lstatSync(join(side.root, folder), { throwIfNoEntry: false });
    if (stat && !stat.isDirectory()) fs.rmSync(join(side.root, folder));
  }
  const stat = fs.lstatSync(path, { throwIfNoEntry: false });
  if (step.kind === "chmod") return stat?.isFile() ? fs.chmodSync(path, stat.mode ^ 0o111) : undefined;
  const old = step.kind === "splice" && stat?.isFile() ? fs.readFileSync(path, "latin1") : "";
  fs.rmSync(path, { recursive: true, force: true });
  fs.mkdirSync(dirname(path), { recursive: true });
  if (step.kind === "link") fs.symlinkSync("a.txt", path);
  const { at = 0, cut = 0 } = step;
  if (step.text !== undefined)
    fs.writeFileSync(path, old.slice(0, at) + step.text + old.slice(at + cut), "latin1");
}

describe("a session that moves back and forth", () => {
  it("keeps both checkouts the same byte for byte, whatever each does in its turn", async () => {
    const files = {
      "a.txt": lines(),
      "crlf.txt": lines().replaceAll("\n", "\r\n"),
      "noise.bin": Buffer.concat([Buffer.of(0), noise]),
      "dir/b": "b",
    };
    const turns = fc.array(fc.array(action, { minLength: 2, maxLength: 7, size: "max" }), {
      minLength: 4,
      maxLength: 4,
    });
    await fc.assert(
      fc.asyncProperty(turns, async (steps) => {
        const { world, clone, cloud, laptop } = await createPair({ files });
        const start = world.git("rev-parse", "HEAD");
        let [here, there] = [cloud, laptop];
        for (const turn of steps) {
          for (const step of turn) act(here, step, start);
          const [sent, before] = [here.files(), there.files()];
          const adoption = await move(here, there);
          assert.deepEqual(there.files(), sent, adoption.message);
          assert.equal(adoption.status, "applied", adoption.message);
          if (adoption.message.includes("/undo")) {
            await there.undo();
            assert.deepEqual(there.files(), before);
            await there.executor.runCommand({ name: "redo", argument: "" }, new AbortController().signal);
            assert.deepEqual(there.files(), sent);
          }
          [here, there] = [there, here];
        }
        assert.match((await move(here, there)).message, /nothing new/);

        const cwd = clone("download");
        execFileSync("git", ["apply", "--allow-empty", "--whitespace=nowarn"], {
          cwd,
          env: world.env,
          input: patchOf(await cloud.send()),
        });
        assert.deepEqual(snapshot(cwd), cloud.files());
      }),
      RUNS,
    );
  });

  it("loses and revives nothing when both sides work and some moves are declined", async () => {
    const step = fc.record({
      side: fc.nat(1),
      line: fc.nat(2),
      restores: fc.boolean(),
      moves: fc.constantFrom("no", "yes", "yes", "declined"),
    });
    await fc.assert(
      fc.asyncProperty(fc.array(step, { minLength: 8, maxLength: 8 }), async (steps) => {
        const { cloud, laptop } = await createPair({ files: { "a.txt": lines() } });
        const sides = [cloud, laptop];
        const expected = lines().split("\n");
        for (const [at, { side, line, restores, moves }] of steps.entries()) {
          const [here, there] = [sides[side]!, sides[1 - side]!];
          // Each side has lines of its own.
          const index = side * 10 + line;
          const text = here.read("a.txt").split("\n");
          text[index] = expected[index] = restores ? `line ${index + 1}` : `edit ${at}`;
          here.write("a.txt", text.join("\n"));
          Object.assign(there.user, { attended: true, answer: () => (moves === "yes" ? "once" : "reject") });
          if (moves !== "no") await move(here, there);
        }
        for (const side of sides) side.user.answer = () => "once";
        await move(cloud, laptop);
        await move(laptop, cloud);
        assert.deepEqual(
          sides.map((side) => side.read("a.txt")),
          [expected.join("\n"), expected.join("\n")],
        );
      }),
      RUNS,
    );
  });
});
