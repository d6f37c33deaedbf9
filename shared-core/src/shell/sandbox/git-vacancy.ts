// A command may delete the workspace's `.git`, since undo restores it. A background job is not checked for hooks as
// other commands are, so it must never get the chance to put a repository of its own making in that place.
import { existsSync, lstatSync } from "node:fs";
import { join } from "node:path";
import { StemError } from "../../base/errors.ts";
import type { CommandPlan } from "../command-plan.ts";
import type { Layout } from "./layout.ts";

/** Call it for each sandboxed command of a session, and its result when that command has ended. */
export function createVacancyGuard(
  roots: readonly string[],
): (plan: CommandPlan, layout: Layout) => () => void {
  const seen = new Set<string>();
  let jobs = 0;
  return (plan, layout) => {
    const present = roots.map((root) => join(root, ".git")).filter((path) => existsSync(path));
    for (const path of present) seen.add(path);
    if (plan.confinement !== "workspace-write") return () => {};
    if (!plan.background) {
      const writesGit = (plan.git === "write" || plan.git === "checkout") && !plan.writable;
      if (jobs > 0 && writesGit)
        (layout.pinned ??= []).push(...present.filter((path) => !lstatSync(path).isSymbolicLink()));
      return () => {};
    }
    if (seen.size > present.length) {
      throw new StemError(
        "refused",
        "The workspace's .git was deleted in this session, and nothing runs in the background until there is one again. Run `git init` first.",
      );
    }
    jobs++;
    return () => {
      jobs--;
    };
  };
}
