import type { Configuration } from "../config/settings-schema.ts";
import type { CommitPlan } from "../protocol/executor.ts";
import type { Notice } from "../protocol/frontend.ts";
import type { Shell } from "../shell/shell.ts";
import { findRepository } from "../workspace/git/repository.ts";
import { readBranch } from "../workspace/git/state.ts";
import type { Journal } from "../workspace/journal/journal.ts";
import type { PathPolicy } from "../workspace/path-policy.ts";
import type { FullPlan, ReadyCommit } from "./commit-plan.ts";

export interface AutoCommitOptions {
  paths: PathPolicy;
  journal: Journal;
  shell: Shell;
  configuration: () => Configuration;
  notify: (notice: Notice) => void;
  /** Hides the secrets in a file's text. A commit that would add one is skipped. */
  redactFile: (text: string, path: string) => string;
}

/** Commits the agent's changes when a session ends. */
export interface AutoCommit {
  isOn(): boolean;
  /** Overrides the setting for this session. */
  turn(on: boolean): void;
  /** Call after each call that could write. The first real change announces auto-commit. */
  noteChange(): Promise<void>;
  /** What would happen if the session ended now. Undefined when nothing. */
  forecast(signal: AbortSignal): Promise<string | undefined>;
  /** A skip's reason is a whole sentence. */
  plan(signal: AbortSignal): Promise<CommitPlan>;
  /** Checks everything again, since the user may have been busy meanwhile. Says in a sentence how it went. */
  commit(message: string, signal: AbortSignal): Promise<string>;
}

const skipped = (reason: string) =>
  `Auto-commit was skipped, and the changes are still in the files: ${reason.replace(/\.$/, "")}.`;

const countFiles = ({ files }: ReadyCommit) => (files.length === 1 ? "1 file" : `${files.length} files`);

export function createAutoCommit(options: AutoCommitOptions): AutoCommit {
  const { paths, journal, shell, configuration, notify } = options;
  let override: boolean | undefined;
  /** Set by the first change. */
  let start: { branch: string | undefined } | undefined;
  let announced = false;

  const isOn = () => override ?? configuration().settings.Application.Git.AutoCommitAfterAiChanges;

  async function planFully(signal: AbortSignal): Promise<FullPlan> {
    if (!isOn()) return { type: "nothing" };
    const branch = start ? start.branch : await journal.notedBranch();
    if (!start && !branch) return { type: "nothing" };
    return (await import("./commit-plan.ts")).planCommit({ ...options, branch }, signal);
  }

  return {
    isOn,
    turn(on) {
      override = on;
    },
    async noteChange() {
      if (!start && (await journal.changedPaths()).length > 0) {
        const branch = findRepository(paths.root) && (await readBranch(paths.root).catch(() => undefined));
        start = { branch };
      }
      if (announced || !start?.branch || !isOn()) return;
      announced = true;
      // Without it, only a restarted session goes without its commit.
      await journal.noteBranch(start.branch).catch(() => {});
      notify({
        severity: "info",
        title: `Auto-commit is on: the agent's changes are committed to ${start.branch} when this session ends.`,
        description: "Nothing is pushed. Turn it off with /autocommit off.",
      });
    },
    async forecast(signal) {
      const plan = await planFully(signal);
      if (plan.type === "nothing") return undefined;
      const outcome =
        plan.type === "skip" ? `be skipped: ${plan.reason}` : `commit ${countFiles(plan)} to ${plan.branch}`;
      return `As things stand it would ${outcome}.`;
    },
    async plan(signal) {
      const plan = await planFully(signal);
      if (plan.type === "ready") return { type: "ready", diff: plan.diff };
      return plan.type === "skip" ? { type: "skip", reason: skipped(plan.reason) } : plan;
    },
    async commit(message, signal) {
      const plan = await planFully(signal);
      if (plan.type !== "ready")
        return plan.type === "skip" ? skipped(plan.reason) : "There was nothing to commit.";
      const result = await (await import("./make-commit.ts")).makeCommit(shell, plan, message, signal);
      if (result.type === "failed") return skipped(result.reason);
      const { files, branch, withheld } = plan;
      await journal.noteCommit(
        files.map(({ path }) => path),
        result.commit,
      );
      const rest = withheld.length > 0 ? `\nLeft out as secret or hidden: ${withheld.join(", ")}.` : "";
      return `Committed ${countFiles(plan)} to ${branch} as ${result.commit}: ${result.subject}${rest}`;
    },
  };
}
