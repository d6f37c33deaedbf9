// A command can copy or move a secret file's values into any other file, and the secret file may be gone by the next
// start. So the values are kept with the session's journal, where later sessions in the checkout find them.
import { appendFileSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import {
  childrenOf,
  makePrivateFolder,
  parseLines,
  PRIVATE_FILE,
  sessionFolder,
  sessionsFolder,
  workspaceFolder,
} from "../../workspace/journal/storage.ts";
import type { PathPolicy } from "../../workspace/path-policy.ts";
import type { Secret } from "./value-set.ts";

export interface RememberedSecrets {
  /** Notes values that were read from a file in the workspace. */
  note(secrets: Secret[]): void;
  /** Stores what was noted. Call it before a session changes files. */
  save(sessionId: string): void;
  /** What the checkout's sessions have stored since the last call. */
  recall(): Secret[];
}

const FILE = "secrets.jsonl";

export function openRememberedSecrets({ home, root }: PathPolicy): RememberedSecrets {
  const noted = new Set<string>();
  let unsaved = "";
  const sizes = new Map<string, number>();
  let checkout: string | undefined;
  const findFolder = () => (checkout ??= workspaceFolder(home, root));

  return {
    note(secrets) {
      for (const line of secrets.map((secret) => JSON.stringify(secret))) {
        // The line break comes first, so that it also ends a line that a full disk cut short.
        if (!noted.has(line)) unsaved += `\n${line}`;
        noted.add(line);
      }
    },
    save(sessionId) {
      if (!unsaved) return;
      const file = join(sessionFolder(findFolder(), sessionId), FILE);
      try {
        makePrivateFolder(dirname(file));
        appendFileSync(file, unsaved, { mode: PRIVATE_FILE });
        unsaved = "";
      } catch {
        // The journal reports a disk that it cannot write to, and the next step tries again.
      }
    },
    recall: () =>
      childrenOf(sessionsFolder(findFolder())).flatMap((session) => {
        try {
          const file = join(session, FILE);
          const size = statSync(file, { throwIfNoEntry: false })?.size ?? 0;
          if (size === (sizes.get(file) ?? 0)) return [];
          sizes.set(file, size);
          return parseLines<Secret>(readFileSync(file, "utf8")).filter(
            ({ value }) => typeof value === "string",
          );
        } catch {
          return []; // Its session was deleted meanwhile.
        }
      }),
  };
}
