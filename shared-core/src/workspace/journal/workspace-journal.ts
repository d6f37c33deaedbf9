import { rmSync } from "node:fs";
import { findCheckout } from "../../config/checkout.ts";
import type { PathPolicy } from "../path-policy.ts";
import { isAbandoned, withLock } from "./owners.ts";
import { SCAN_LIMITS } from "./scan-limits.ts";
import { openScanner } from "./scanner.ts";
import { openSessionLog, type SessionLog, type Turn } from "./session-log.ts";
import {
  appendStep,
  baselineFolder,
  clearStep,
  findEdited,
  readStep,
  removeLeftovers,
  type Step,
} from "./steps.ts";
import {
  childrenOf,
  MAX_AGE_MS,
  runningFolder,
  sessionFolder,
  sessionsFolder,
  workspaceFolder,
} from "./storage.ts";
import type { Change } from "./version.ts";

/** A turn, and the log that it is in. */
export interface LoggedTurn {
  log: SessionLog;
  turn: Turn;
}

/** The logs of all the sessions in one workspace, as one of them sees them. */
export interface WorkspaceJournal {
  paths: PathPolicy;
  sessionId: string;
  folder: string;
  own: SessionLog;
  logs(): SessionLog[];
  /** Looks in other sessions too, since a fork's earlier turns are in its parent's log. */
  find(turnId: string): LoggedTurn | undefined;
  /** The turns that `/undo` and `/diff` mean, oldest first: the session's own or, without any, the workspace's. */
  turnsInReach(): LoggedTurn[];
  /** Finishes recording the steps that were running when a process died. */
  recover(): Promise<void>;
}

export function turnsOf(log: SessionLog): LoggedTurn[] {
  return [...log.read().turns.values()]
    .filter(({ files, git }) => files.size + git.length > 0)
    .map((turn) => ({ log, turn }));
}

export function openWorkspaceJournal(paths: PathPolicy, sessionId: string): WorkspaceJournal {
  const folder = workspaceFolder(paths.home, paths.root);
  const { formerRoots } = findCheckout(paths.home, paths.root);
  const opened = new Map<string, SessionLog>();
  const own = logAt(sessionFolder(folder, sessionId));

  function logAt(path: string): SessionLog {
    const log = opened.get(path) ?? openSessionLog(path, paths.root, formerRoots);
    opened.set(path, log);
    return log;
  }

  const logs = () => childrenOf(sessionsFolder(folder)).map(logAt);
  const abandoned = () => childrenOf(runningFolder(folder)).filter((path) => isAbandoned(path, MAX_AGE_MS));

  async function findChanges(running: string, step: Step, log: SessionLog): Promise<Change[]> {
    if (step.before) {
      removeLeftovers(step.before.map(([path]) => path));
      return findEdited(log.store, step.before);
    }
    const { roots } = step;
    const scanner = openScanner({
      folder: baselineFolder(running),
      roots,
      home: paths.home,
      limits: SCAN_LIMITS,
    });
    try {
      return await scanner.collect(log.store);
    } finally {
      scanner.close();
    }
  }

  async function recoverStep(running: string): Promise<void> {
    const step = readStep(running);
    const log = step && logAt(sessionFolder(folder, step.sessionId));
    if (step && log && !log.read().steps.has(step.id)) {
      appendStep(log, step, await findChanges(running, step, log), { recovered: true });
    }
    clearStep(running);
    rmSync(running, { recursive: true, force: true });
  }

  return {
    paths,
    sessionId,
    folder,
    own,
    logs,
    find(turnId) {
      const log = own.read().turns.has(turnId) ? own : logs().find((other) => other.read().turns.has(turnId));
      const turn = log?.read().turns.get(turnId);
      return log && turn && { log, turn };
    },
    turnsInReach() {
      const turns = turnsOf(own);
      return turns.length > 0
        ? turns
        : logs()
            .flatMap(turnsOf)
            .sort((a, b) => a.turn.at - b.turn.at);
    },
    async recover() {
      if (abandoned().length === 0) return;
      await withLock(folder, async () => {
        // What cannot be recovered now, as on a full disk, stays for later and must not block everything else.
        for (const running of abandoned()) await recoverStep(running).catch(() => {});
      });
    },
  };
}
