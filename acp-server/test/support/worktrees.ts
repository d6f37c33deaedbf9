import assert from "node:assert/strict";
import { say, type Scripted } from "./scripted-provider.ts";
import type { World } from "./world.ts";

/** With it, the model is not asked for a commit message when a run ends. */
export const NO_AUTO_COMMIT = { Application: { Git: { AutoCommitAfterAiChanges: false } } };

/** Twenty numbered lines, some of them replaced. */
export const lines = (changed: Record<number, string> = {}) =>
  Array.from({ length: 20 }, (_, at) => `${changed[at + 1] ?? `line ${at + 1}`}\n`).join("");

/** Runs a turn in a new worktree from the command line, and gives ways to go on in its session. */
export async function runInWorktree(world: World, name: string, ...steps: Scripted[]) {
  world.provider.reply(...steps, say("Done."));
  const { result, stderr } = await world.json(["-y", "--worktree", name, "do the task"]);
  assert.equal(result.status, "ok", stderr + JSON.stringify(result));
  const { id, worktree } = result.session;
  return {
    id: id as string,
    root: worktree.root as string,
    result,
    stderr,
    /** A slash command's exit code and all that it printed. */
    async command(text: string) {
      const { code, stdout, stderr: errors } = await world.run(["--session", id, text]);
      return { code, text: stdout + errors };
    },
    async turn(...more: Scripted[]) {
      world.provider.reply(...more, say("Done."));
      assert.equal((await world.run(["-y", "--session", id, "go on"])).code, 0);
    },
  };
}
