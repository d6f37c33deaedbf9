// How soon a session in a new worktree sends its first model request, against `git worktree add`.
// Usage: npm run bench -- worktree [ROUNDS] [FILES] [DEPENDENCY_FILES]
// It exits with 1 if that takes over 1.5 times as long.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { runCleanups } from "../../acp-server/test/support/cleanup.ts";
import { say, shell } from "../../acp-server/test/support/scripted-provider.ts";
import { createWorld } from "../../acp-server/test/support/world.ts";
import { median } from "./support/median.ts";

const TARGET = 1.5;
const [rounds = 3, files = 30_000, dependencies = 50_000] = process.argv.slice(2).map(Number);

const source = (id: number) => `export const value${id} = ${id};\n`.repeat(40);

async function measure(): Promise<void> {
  const world = await createWorld({ files: { "package.json": "{}", ".gitignore": "node_modules\n" } });
  for (let id = 0; id < files; id++) world.write(`src/part${id % 600}/file${id}.ts`, source(id));
  for (let id = 0; id < dependencies; id++)
    world.write(`node_modules/package${id % 1500}/file${id}.js`, source(id));
  for (const args of ["init -q", "add -A", "-c gc.auto=0 commit -qm Start", "gc -q"])
    world.git(...args.split(" "));

  const times = { git: [] as number[], request: [] as number[], command: [] as number[] };
  for (let round = 0; round < rounds; round++) {
    const linked = join(world.base, `linked${round}`);
    let start = performance.now();
    world.git("worktree", "add", "-q", "--detach", linked);
    times.git.push(performance.now() - start);

    world.provider.reply(
      () => {
        times.request.push(performance.now() - start);
        return shell("find node_modules src -type f | wc -l");
      },
      () => {
        times.command.push(performance.now() - start);
        return say("Done.");
      },
    );
    start = performance.now();
    const { code, stderr } = await world.run(["-y", "--worktree", "count the files"]);
    assert.equal(code, 0, stderr);
    assert.match(world.provider.results().at(-1)!, new RegExp(`\\b${files + dependencies}\\b`));
    rmSync(linked, { recursive: true });
  }
  const [git, request, command] = [median(times.git), median(times.request), median(times.command)];
  const row = (label: string, time: number) =>
    console.log(`${label}: ${time.toFixed(0)} ms, ${(time / git).toFixed(2)} times git`);
  console.log(`${files} files, and ${dependencies} of dependencies\ngit worktree add: ${git.toFixed(0)} ms`);
  row("First model request", request);
  row("First command's result, with every file copied", command);
  if (request / git > TARGET) process.exitCode = 1;
}

await measure().finally(() => runCleanups(false));
