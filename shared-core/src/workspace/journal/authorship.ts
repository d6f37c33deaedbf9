// What auto-commit needs from the journal: which contents of a file are the agent's work alone.
import { remainingOf, type TurnFile } from "./session-log.ts";
import { isFolderChange, isSame, readVersion, type Version } from "./version.ts";
import { turnsOf, type WorkspaceJournal } from "./workspace-journal.ts";

/** A file's bytes and whether it is executable, as git would record it. `absent` where git would have no entry. */
export type Content = { bytes: Buffer; mode: "100644" | "100755" | "120000" } | "absent";

export interface Origins {
  /** Absent when it is too large to read. */
  now?: Content;
  /**
   * The earlier contents from which the agent's changes alone lead to `now`, each read as it is reached. The oldest
   * comes first, being the likeliest to be the committed one.
   */
  origins: Iterable<Content>;
  /** The files from before the session whose content was moved here. */
  movedFrom: string[];
}

export interface Authorship {
  /** The files that the session changed, and that were not reverted. */
  changedPaths(): Promise<string[]>;
  readOrigins(path: string): Promise<Origins>;
  /** Remembers the branch that auto-commit was announced for, so that it still applies after a restart. */
  noteBranch(branch: string): Promise<void>;
  notedBranch(): Promise<string | undefined>;
  /** Remembers the commit that these files went into, so that an undo can say that it remains. */
  noteCommit(paths: string[], commit: string): Promise<void>;
}

export function createAuthorship({ own: log }: WorkspaceJournal): Authorship {
  const stands = (file: TurnFile) => file.review.state !== "reverted" && !isFolderChange(file);

  const historyOf = (path: string) => turnsOf(log).flatMap(({ turn }) => turn.files.get(path) ?? []);

  function contentOf(version: Version): Content[] {
    if (version.kind === "absent" || version.kind === "folder") return ["absent"];
    if (version.kind === "link") return [{ bytes: Buffer.from(version.target), mode: "120000" }];
    const bytes = version.kind === "file" && log.store.get(version.hash);
    return bytes ? [{ bytes, mode: version.mode & 0o100 ? "100755" : "100644" }] : [];
  }

  function* readEach(versions: Version[]): Generator<Content> {
    for (const version of versions) yield* contentOf(version);
  }

  return {
    async changedPaths() {
      const files = turnsOf(log).flatMap(({ turn }) => [...turn.files.values()].filter(stands));
      return [...new Set(files.map(({ path }) => path))].sort();
    },
    async readOrigins(path) {
      const files = historyOf(path);
      const now = readVersion(log.store, path);
      const origins: Version[] = [];
      for (const file of files.filter(stands).reverse()) {
        if (file.recovered || !isSame(remainingOf(file), origins.at(-1) ?? now)) break;
        origins.push(...(file.via ?? []).toReversed(), file.before);
        if (file.original) break;
      }
      const sources = new Set(files.flatMap((file) => file.movedFrom ?? []));
      const movedFrom = [...sources].filter((source) => historyOf(source)[0]?.before.kind === "file");
      return { now: contentOf(now)[0], origins: readEach(origins.reverse()), movedFrom };
    },
    noteBranch: async (branch) => log.append({ type: "branch", branch }),
    notedBranch: async () => log.read().branch,
    async noteCommit(paths, commit) {
      const turns = turnsOf(log).filter(
        ({ turn }) => !turn.commit && paths.some((path) => turn.files.has(path)),
      );
      log.append({ type: "commit", turnIds: turns.map(({ turn }) => turn.id), commit });
    },
  };
}
