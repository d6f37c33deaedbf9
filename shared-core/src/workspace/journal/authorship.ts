// What auto-commit needs from the journal: which contents of a file are the agent's work alone.
import { join } from "node:path";
import { LIMITS } from "../../base/limits.ts";
import type { TurnChanges } from "../../protocol/changes.ts";
import { findRepository } from "../git/repository.ts";
import type { Contents } from "./merge.ts";
import { openGitChanges, remainingOf, type Turn, type TurnFile } from "./turns.ts";
import { isFolderChange, isSame, readVersion, type Version } from "./version.ts";
import type { WorkspaceJournal } from "./workspace-journal.ts";

export interface Origins {
  /** Absent when it is too large to read. */
  now?: Version;
  /**
   * The earlier versions from which the agent's changes alone lead to `now`. The oldest comes first, being the
   * likeliest to be the committed one.
   */
  origins: Version[];
  /** The oldest of them, even if it is too large to read. It is what the agent found. */
  first?: Version;
  contents: Contents;
}

/** What the journal knows of one file that the session changed. Only work that is not yet committed counts. */
export interface AgentFile {
  path: string;
  /** How many of the turns that changed it ended normally. `latest` means the last one, but not all before it. */
  finished: "all" | "latest" | "earlier" | "none";
  /** Something else was writing when it changed, as a background job or another session's command. */
  uncertain: boolean;
  /** It changed during a command that does not name it. */
  unnamed: boolean;
  /** The user has left it out of a commit, or said no to a whole commit that had it. */
  declined?: "files" | "commit";
  /** The paths whose earlier content was moved here. */
  sources: string[];
  /** What a command copied or packed into it. */
  copiedFrom: string[];
  /** It was moved here from a place that the journal does not cover, such as an ignored build folder. */
  fromUncovered: boolean;
}

export interface StagedEntry extends Pick<AgentFile, "finished" | "declined"> {
  /** Empty for one that was removed. */
  lines: string;
  turnId: string;
}

export interface Authorship {
  /** The files that the session changed, and that were not reverted. */
  changedPaths(): Promise<string[]>;
  listAgentFiles(): Promise<AgentFile[]>;
  readOrigins(path: string): Promise<Origins>;
  /** The index entries that the session's commands wrote, by their names in the repository at `top`. */
  listStaged(top: string): Promise<Map<string, StagedEntry>>;
  /** Remembers the branch that auto-commit was announced for, so that it still applies after a restart. */
  noteBranch(branch: string): Promise<void>;
  notedBranch(): Promise<string | undefined>;
  /** Remembers that a turn ended normally. Only such a turn's work is committed. */
  noteFinished(turnId: string): Promise<void>;
  noteDeclined(paths: string[], what: "files" | "commit"): Promise<void>;
  /** Remembers the commit that these files went into, so that an undo can offer to remove it. `stagedIn` are the turns that only untracked one. */
  noteCommit(paths: string[], commit: string, stagedIn?: string[]): Promise<void>;
}

interface Entry {
  turn: Turn;
  file: TurnFile;
}

const EMPTY_FILE = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";
const hashOf = (version?: Version) =>
  version?.kind === "file" && version.hash !== EMPTY_FILE ? version.hash : [];

function describeFinish(entries: Entry[]): AgentFile["finished"] {
  const ended = entries.map(({ turn }) => turn.ended === true);
  if (ended.every(Boolean)) return "all";
  return ended.at(-1) ? "latest" : ended.includes(true) ? "earlier" : "none";
}

export function createAuthorship({ own: log }: WorkspaceJournal): Authorship {
  /** By path, oldest first. A change that a turn took back is included, since a command may have committed it between. */
  function listChanges(): Map<string, Entry[]> {
    const changes = new Map<string, Entry[]>();
    for (const turn of log.read().turns.values()) {
      for (const file of [...turn.takenBack, ...turn.files.values()]) {
        if (file.review.state === "reverted" || (isFolderChange(file) && !file.via?.some(isContent)))
          continue;
        if (!changes.has(file.path)) changes.set(file.path, []);
        changes.get(file.path)?.push({ turn, file });
      }
    }
    return changes;
  }

  const isReadable = (version: Version) =>
    version.kind === "file"
      ? log.store.sizeOf(version.hash) <= LIMITS.editedFile
      : version.kind !== "unsaved";

  function listAgentFiles(): AgentFile[] {
    const changes = listChanges();
    const { declined, committed } = log.read();
    /** Where each content was when the session first touched it. */
    const firstPlaces = new Map<string, string[]>();
    for (const [path, [first]] of changes)
      for (const hash of [hashOf(first?.file.before)].flat())
        firstPlaces.set(hash, [...(firstPlaces.get(hash) ?? []), path]);

    /** Follows a file back through every move, also one that changed its content on the way. */
    function trace(path: string, seen: Set<string>): boolean {
      let fromUncovered = false;
      for (const { turn, file } of changes.get(path) ?? []) {
        const known = [file.after, ...(file.via?.slice(1) ?? [])]
          .flatMap(hashOf)
          .flatMap((hash) => firstPlaces.get(hash) ?? []);
        const direct = [...(file.movedFrom ?? []), ...known];
        const sources = file.movedIn && direct.length === 0 ? listVanished(turn) : direct;
        fromUncovered ||= file.movedIn === true && sources.length === 0;
        for (const source of sources)
          if (!seen.has(source)) fromUncovered = trace(source, seen.add(source)) || fromUncovered;
      }
      return fromUncovered;
    }

    return [...changes].map(([path, all]) => {
      const open = all.filter(({ turn }) => !committed.get(path)?.has(turn.id));
      const seen = new Set([path]);
      const fromUncovered = trace(path, seen);
      return {
        path,
        finished: describeFinish(open),
        uncertain: open.some(({ file }) => file.uncertain || file.recovered),
        unnamed: open.some(({ file }) => file.unnamed),
        declined: declined.get(path),
        sources: [...seen].filter(
          (source) => source !== path && isContent(changes.get(source)?.[0]?.file.before),
        ),
        copiedFrom: open.flatMap(({ file }) => file.copiedFrom ?? []),
        fromUncovered,
      };
    });
  }

  return {
    changedPaths: async () => [...listChanges().keys()].sort(),
    listAgentFiles: async () => listAgentFiles().sort((a, b) => (a.path < b.path ? -1 : 1)),
    async readOrigins(path) {
      const now = readVersion(log.store, path);
      const origins: Version[] = [];
      const files = [...log.read().turns.values()].flatMap((turn) => [
        ...turn.takenBack.filter((file) => file.path === path),
        ...[turn.files.get(path) ?? []].flat(),
      ]);
      for (const file of files.filter(({ review }) => review.state !== "reverted").reverse()) {
        if (file.recovered || !isSame(remainingOf(file), origins.at(-1) ?? now)) break;
        origins.push(...(file.via ?? []).toReversed(), file.before);
        if (file.original) break;
      }
      return {
        now: isReadable(now) ? now : undefined,
        origins: origins.filter(isReadable).reverse(),
        first: origins.at(-1),
        contents: log.store,
      };
    },
    async listStaged(top) {
      const { turns, declined } = log.read();
      const [{ loadEntries }, { openGitStore }] = await Promise.all([
        import("./git/compare-files.ts"),
        import("./git/git-store.ts"),
      ]);
      const store = openGitStore(log.folder);
      const staged = new Map<string, StagedEntry>();
      for (const turn of turns.values()) {
        const finished = turn.ended ? "all" : "none";
        for (const change of openGitChanges(turn)) {
          if (change.kind !== "index" || change.uncertain) continue;
          for (const [bytes, lines] of loadEntries(store, change.after.entries) ?? []) {
            const name = Buffer.from(bytes, "latin1").toString();
            staged.set(name, { lines, turnId: turn.id, finished, declined: declined.get(join(top, name)) });
          }
        }
      }
      return staged;
    },
    noteBranch: async (branch) => log.append({ type: "branch", branch }),
    notedBranch: async () => log.read().branch,
    async noteFinished(turnId) {
      if (log.read().turns.has(turnId)) log.append({ type: "ended", turnId });
    },
    noteDeclined: async (paths, what) => log.append({ type: "declined", paths, what }),
    async noteCommit(paths, commit, stagedIn = []) {
      const changes = listChanges();
      const turns = paths.flatMap((path) => changes.get(path) ?? []).filter(({ turn }) => !turn.commit);
      const turnIds = [...new Set([...turns.map(({ turn }) => turn.id), ...stagedIn])];
      log.append({ type: "commit", turnIds, commit, paths });
    },
  };
}

export function markCommitted({ own, paths }: WorkspaceJournal, turns: TurnChanges[]): TurnChanges[] {
  if (!findRepository(paths.root)) return turns;
  const { committed } = own.read();
  return turns.map((turn) => ({
    ...turn,
    files: turn.files.map((file) => ({
      ...file,
      committed: committed.get(file.path)?.has(turn.turnId) === true,
    })),
  }));
}

function isContent(version?: Version): boolean {
  return version !== undefined && version.kind !== "absent" && version.kind !== "folder";
}

/** The files that a turn deleted, and whose content is not known to have gone to another path. */
function listVanished(turn: Turn): string[] {
  const files = [...turn.files.values()];
  const moved = new Set(files.flatMap((file) => file.movedFrom ?? []));
  return files.flatMap(({ path, before, after }) =>
    isContent(before) && !isContent(after) && !moved.has(path) ? path : [],
  );
}
