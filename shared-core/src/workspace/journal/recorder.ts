import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { explainWriteError } from "../../system/atomic-write.ts";
import { messageOf, StemError } from "../../base/errors.ts";
import type { Notice } from "../../protocol/frontend.ts";
import { listNames } from "../../base/list-names.ts";
import { findRepository } from "../git/repository.ts";
import { isWithin } from "../path-policy.ts";
import { createOwnerName } from "./owners.ts";
import { collectGarbage } from "./pacer.ts";
import { pruneJournals } from "./prune.ts";
import { SCAN_LIMITS } from "./scan-limits.ts";
import { openScanner, type Scanner, stampHead } from "./scanner.ts";
import { appendStep, baselineFolder, clearStep, findEdited, noteStep, type Step } from "./steps.ts";
import { runningFolder } from "./storage.ts";
import { type Change, inspect, readVersion } from "./version.ts";
import type { WorkspaceJournal } from "./workspace-journal.ts";

export interface Recorder {
  /** Saves what is at `paths` before `run`, and records what is there after, even if it throws. */
  recordEdit<T>(turnId: string, paths: string[], run: () => Promise<T>): Promise<T>;
  /** Scans the workspace before and after `run`. */
  recordCommand<T>(turnId: string, run: () => Promise<T>): Promise<T>;
  /** Takes the first baseline now, while the user is still deciding on a command that can write. */
  expectCommand(): void;
  /** Frees the baseline. Without this, the next process does. */
  close(): Promise<void>;
}

export function createRecorder(journal: WorkspaceJournal, notify: (notice: Notice) => void): Recorder {
  const { paths, own: log } = journal;
  const running = join(runningFolder(journal.folder), createOwnerName());
  const warned = new Set<string>();
  let scanner: Scanner | undefined;
  let starting: Promise<void> | undefined;
  let warming: Promise<unknown> | undefined;
  let stepRunning = false;

  function warn(title: string, description: string): void {
    if (!warned.has(title + description)) notify({ severity: "warning", title, description });
    warned.add(title + description);
  }

  function start(): Promise<void> {
    // Housekeeping that fails is tried again by the next session.
    return (starting ??= journal
      .recover()
      .then(() => pruneJournals(paths.home, log.folder))
      .catch(() => {}));
  }

  function dropScanner(): void {
    const dropped = scanner;
    scanner = undefined;
    dropped?.close();
    if (dropped) rmSync(baselineFolder(running), { recursive: true, force: true });
  }

  /** What cannot be journalled does not run. A failure afterwards can only be reported. */
  async function record<T>(
    turnId: string,
    prepare: () => Promise<{ before?: Step["before"]; finish: (step: Step) => Promise<Change[]> }>,
    run: () => Promise<T>,
  ): Promise<T> {
    stepRunning = true;
    let step: Step;
    let finish: (step: Step) => Promise<Change[]>;
    try {
      await Promise.all([start(), warming]);
      const prepared = await prepare();
      finish = prepared.finish;
      step = {
        id: randomUUID(),
        sessionId: journal.sessionId,
        turnId,
        at: Date.now(),
        roots: paths.roots,
        before: prepared.before,
      };
      noteStep(running, step);
    } catch (error) {
      stepRunning = false;
      dropScanner();
      const cause = explainWriteError(journal.folder, error).message;
      throw new StemError("storage", `Nothing was changed, because it could not have been undone. ${cause}`);
    }
    try {
      return await run();
    } finally {
      try {
        reportUnsaved(await finish(step));
        clearStep(running);
      } catch (error) {
        dropScanner();
        warn("The last change cannot be undone", `It could not be journalled: ${messageOf(error)}`);
      }
      stepRunning = false;
    }
  }

  function reportUnsaved(changes: Change[]): void {
    const lost = changes.filter(({ before }) => before.kind === "unsaved" && before.stamp !== "folder");
    if (lost.length === 0) return;
    const names = listNames(lost.map(({ path }) => paths.display(path)));
    warn("Some changes cannot be undone", `The journal has no earlier copy of ${names}.`);
  }

  function onGap({ uncopied, folders }: { uncopied: number; folders: string[] }): void {
    const gaps = [
      uncopied > 0 && `${uncopied} files were not copied`,
      folders.length > 0 && `${listNames(folders.map((path) => paths.display(path)))} held too many files`,
    ];
    warn(
      "Undo covers only part of this workspace",
      `${gaps.filter(Boolean).join(", and ")}. Commit what matters to git, and list the rest in .gitignore.`,
    );
  }

  async function prepareScanner(): Promise<Scanner> {
    if (await scanner?.prepare()) return scanner as Scanner;
    const wasLarge = scanner?.isLarge();
    dropScanner();
    if (wasLarge) collectGarbage();
    const { roots, home } = paths;
    scanner = openScanner({ folder: baselineFolder(running), roots, home, limits: SCAN_LIMITS, onGap });
    await scanner.prepare();
    return scanner;
  }

  return {
    expectCommand() {
      if (scanner || stepRunning) return;
      warming ??= start()
        .then(prepareScanner)
        .catch(dropScanner)
        .catch(() => {});
    },
    async close() {
      await warming;
      // An unfinished step stays, for the next process to recover.
      if (stepRunning) return;
      scanner?.close();
      scanner = undefined;
      await rm(running, { recursive: true, force: true }).catch(() => {});
    },
    recordEdit: (turnId, edited, run) =>
      record(
        turnId,
        async () => {
          const inside = edited.filter((path) => paths.roots.some((root) => isWithin(root, path)));
          const watched = [...new Set(inside.flatMap(withMissingParents))];
          const before: Step["before"] = watched.map((path) => [path, readVersion(log.store, path)]);
          return {
            before,
            async finish(step) {
              const changes = findEdited(log.store, before);
              appendStep(log, step, changes);
              return changes;
            },
          };
        },
        run,
      ),
    recordCommand: (turnId, run) =>
      record(
        turnId,
        async () => {
          const prepared = await prepareScanner();
          const repository = findRepository(paths.root);
          const head = repository && stampHead(repository);
          return {
            async finish(step) {
              const changes = await prepared.collect(log.store);
              appendStep(log, step, changes, { movedHead: head !== (repository && stampHead(repository)) });
              return changes;
            },
          };
        },
        run,
      ),
  };
}

/** The folders that a write has to make belong to its change. */
function withMissingParents(path: string): string[] {
  const parent = dirname(path);
  return parent === path || inspect(parent) ? [path] : [path, ...withMissingParents(parent)];
}
