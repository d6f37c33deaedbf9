import { findCheckout } from "../../config/checkout.ts";
import type { PathPolicy } from "../path-policy.ts";
import { recoverSteps } from "./recovery.ts";
import { openSessionLog, type SessionLog } from "./session-log.ts";
import type { Turn } from "./turns.ts";
import { childrenOf, sessionFolder, sessionsFolder, workspaceFolder } from "./storage.ts";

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
  /**
   * Records the steps that a crash or a full disk left unrecorded, and gives those that it could not. Throws while the
   * disk is still full.
   */
  recover(): Promise<{ at: number }[]>;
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
    recover: () => recoverSteps({ paths, folder, logAt }),
  };
}
