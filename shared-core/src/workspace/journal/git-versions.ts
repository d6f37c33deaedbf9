// Versions as git sees them: a file is executable or not, a link is its target, and a folder is nothing.
import type { MODES } from "../../protocol/handover.ts";
import type { Contents } from "./merge.ts";
import { digest } from "./storage.ts";
import { fileVersion, type Version } from "./version.ts";

export type GitMode = (typeof MODES)[number];

export const FILE = "100644";
export const EXECUTABLE = "100755";
export const LINK = "120000";

export function isGitMode(mode: string | undefined): mode is GitMode {
  return mode === FILE || mode === EXECUTABLE || mode === LINK;
}

/** Undefined where git would have no entry. */
export function gitModeOf(version: Version): GitMode | undefined {
  if (version.kind === "link") return LINK;
  return version.kind === "file" ? (version.mode & 0o100 ? EXECUTABLE : FILE) : undefined;
}

/** The content of a file or the target of a link. Undefined for anything else, and when the copy is gone. */
export function bytesOf(contents: Contents, version: Version): Buffer | undefined {
  if (version.kind === "link") return Buffer.from(version.target);
  return version.kind === "file" ? contents.get(version.hash) : undefined;
}

export function fromGitBlob(contents: Contents, mode: GitMode, bytes: Buffer): Version {
  if (mode === LINK) return { kind: "link", target: bytes.toString() };
  return fileVersion(mode === EXECUTABLE ? 0o755 : 0o644, contents.put(bytes));
}

/** The same bytes under another mode. */
export function withGitMode(contents: Contents, version: Version, mode: GitMode | undefined): Version {
  const bytes = mode && mode !== gitModeOf(version) ? bytesOf(contents, version) : undefined;
  return mode && bytes ? fromGitBlob(contents, mode, bytes) : version;
}

/** For versions that are only compared, and must not be stored before the user has agreed. */
export function keepInMemory(): Contents {
  const kept = new Map<string, Buffer>();
  return {
    get: (hash) => kept.get(hash),
    sizeOf: (hash) => kept.get(hash)?.length ?? 0,
    put(bytes) {
      const hash = digest(bytes);
      if (!kept.has(hash)) kept.set(hash, bytes);
      return hash;
    },
  };
}
