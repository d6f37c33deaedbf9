import { randomUUID } from "node:crypto";
import { listNames } from "../base/list-names.ts";
import type { AgentLimits } from "../protocol/executor.ts";
import type { Frontend } from "../protocol/frontend.ts";
import type { CommandPlan } from "../shell/command-plan.ts";
import type { Bounds } from "../workspace/journal/stray-changes.ts";
import { isWithin, type PathPolicy } from "../workspace/path-policy.ts";
import { isWithinLimit } from "./policy/judge-files.ts";

/** The agent that makes a call, and the way to add a note to the call's result. */
export interface Caller {
  limits: AgentLimits;
  signal: AbortSignal;
  note(text: string): void;
}

const NAMES_SHOWN = 20;

/** What a call that can write has to keep to, where its agent is limited to some paths. */
export function findBounds(
  caller: Caller,
  plan: CommandPlan | undefined,
  { paths, notify }: { paths: PathPolicy; notify: Frontend["notify"] },
): Bounds | undefined {
  const limit = caller.limits.paths;
  // The sandbox alone holds a background command, which gets only the paths without a glob.
  if (!limit || plan?.background) return undefined;
  const names = (files: string[]) =>
    listNames(
      files.map((path) => (paths.classify(path).hidden ? "a hidden file" : paths.display(path))),
      NAMES_SHOWN,
    );
  return {
    strayTurnId: randomUUID(),
    // Where the sandbox let nothing be written, a change is someone else's.
    includes: (path) =>
      isWithinLimit(limit, path, paths) || plan?.writable?.some((folder) => isWithin(folder, path)) === false,
    onStray({ reverted, remaining }) {
      const rule = `may change only ${limit.join(", ")}.`;
      const outcome = [
        reverted.length > 0 && `Reverted: ${names(reverted)}.`,
        remaining.length > 0 && `Could not be reverted: ${names(remaining)}.`,
      ]
        .filter(Boolean)
        .join(" ");
      caller.note(`This agent ${rule} ${outcome}`);
      notify({
        severity: "warning",
        title: "A subagent's command changed files outside its paths",
        description: `It ${rule} ${outcome}${reverted.length > 0 ? " /redo brings those changes back." : ""}`,
      });
    },
  };
}
