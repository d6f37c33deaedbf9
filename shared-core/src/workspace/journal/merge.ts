// The one three-way merge. Undo, redo, a review's revert and changes that come from another checkout all use it.
import { LIMITS } from "../../base/limits.ts";
import { withCrlf, withLf } from "../git/blobs.ts";
import { mergeBytes } from "./line-edits.ts";
import type { ObjectStore } from "./object-store.ts";
import { fileVersion, isSame, type Version } from "./version.ts";

/**
 * Why a file has to be left alone: it was changed since (`conflict`), the wanted version was never copied
 * (`uncovered`, or `rebuilt` for a folder that a tool makes) or its copy is gone (`missing`), or what is there now
 * could not be copied first (`uncopied`).
 */
export type Obstacle = "conflict" | "uncovered" | "rebuilt" | "missing" | "uncopied";

/** Where the bytes of versions are kept. */
export type Contents = Pick<ObjectStore, "get" | "put" | "sizeOf">;

/**
 * What `current` becomes when the step from `from` to `to` is applied to it, keeping every other change. With
 * `overwrite`, the step wins where the two conflict.
 */
export function mergeVersions(
  store: Contents,
  from: Version,
  to: Version,
  current: Version,
  { overwrite = false } = {},
): Version | Obstacle {
  if (isSame(current, to) || isSame(from, to)) return current;
  if (to.kind === "unsaved") return "uncovered";
  if (current.kind === "unsaved") return "uncopied";
  if (isSame(current, from)) return to;
  if (from.kind === "folder" && current.kind === "folder" && to.kind !== "folder") return to;
  // A file that was too large to copy has been deleted, perhaps to make room for this.
  if (from.kind === "unsaved" && current.kind === "absent") return to;
  const conflict = overwrite && current.kind !== "folder" ? to : "conflict";
  if (current.kind !== "file") return conflict;

  const hashes = [from, to, current].map((version) => (version.kind === "file" ? version.hash : undefined));
  const [fromHash, toHash] = hashes;
  const mode =
    to.kind === "file" && from.kind === "file" && current.mode === from.mode ? to.mode : current.mode;
  const withHash = (hash: string | undefined) => (hash === undefined ? to : fileVersion(mode, hash));
  if (current.hash === fromHash) return withHash(toHash);
  if (fromHash !== undefined && (toHash === fromHash || toHash === current.hash))
    return withHash(current.hash);
  if (hashes.some((hash) => hash !== undefined && store.sizeOf(hash) > LIMITS.editedFile)) return conflict;

  const sides = hashes.map((hash) => (hash === undefined ? undefined : store.get(hash)));
  if (sides.some((bytes, at) => !bytes && hashes[at] !== undefined)) return overwrite ? to : "missing";
  const [base, wanted, now] = sides as [Buffer | undefined, Buffer | undefined, Buffer];
  // A checkout that has CRLF where both other versions have LF keeps it.
  const plain = [base, wanted].every((bytes) => !bytes?.includes("\r")) ? fromCrlf(now) : undefined;
  if (plain && wanted?.equals(plain)) return withHash(current.hash);
  if (plain && !wanted && base?.equals(plain)) return to;
  const merged = base && wanted && mergeBytes(base, wanted, plain ?? now, overwrite);
  return merged ? withHash(store.put(plain ? withCrlf(merged) : merged)) : conflict;
}

/** A text whose every line ends in CRLF, with LF instead. Undefined for anything else. */
export function fromCrlf(bytes: Buffer): Buffer | undefined {
  if (!bytes.includes("\r\n") || bytes.includes(0)) return undefined;
  const plain = withLf(bytes);
  return !plain.includes("\r") && withCrlf(plain).equals(bytes) ? plain : undefined;
}
