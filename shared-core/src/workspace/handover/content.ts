import { createHash } from "node:crypto";
import { MODES } from "../../protocol/handover.ts";
import { withCrlf, withLf } from "../git/blobs.ts";
import { mergeBytes } from "../journal/line-edits.ts";
import { inspect, readContent } from "../journal/version.ts";

export const [FILE, EXECUTABLE, LINK] = MODES;
export type Mode = (typeof MODES)[number];

/** A file or link as git knows it. Undefined is a path with nothing at it. */
export type Content = { mode: Mode; bytes: Buffer } | undefined;

export const isMode = (mode: string | undefined): mode is Mode => MODES.some((known) => known === mode);

export function blobId(bytes: Buffer): string {
  return createHash("sha1").update(`blob ${bytes.length}\0`).update(bytes).digest("hex");
}

export function isEqual(a: Content, b: Content): boolean {
  return a && b ? a.mode === b.mode && a.bytes.equals(b.bytes) : a === b;
}

/** What is at a path, whose folders must hold no link. A folder there is no content. */
export function readDisk(path: string, maxBytes: number): Content | "unreadable" | "large" {
  const stat = inspect(path);
  if (stat === "unreadable") return stat;
  if (!stat || stat.isDirectory()) return undefined;
  if (stat.size > maxBytes) return "large";
  const bytes = stat.isFile() || stat.isSymbolicLink() ? readContent(path, stat) : undefined;
  if (!bytes) return "unreadable";
  return { mode: stat.isSymbolicLink() ? LINK : stat.mode & 0o100 ? EXECUTABLE : FILE, bytes };
}

/** A text whose every line ends in CRLF, with LF instead. Undefined for anything else. */
export function fromCrlf(bytes: Buffer): Buffer | undefined {
  if (!bytes.includes("\r\n") || bytes.includes(0)) return undefined;
  const plain = withLf(bytes);
  return !plain.includes("\r") && withCrlf(plain).equals(bytes) ? plain : undefined;
}

/** What `ours` becomes when the step from `from` to `to` is applied to it, keeping its own changes. */
export function mergeContents(from: Content, to: Content, ours: Content): Content | "conflict" {
  if (isEqual(ours, from) || isEqual(ours, to)) return to;
  if (isEqual(from, to)) return ours;
  // A checkout that has CRLF where git has LF keeps it.
  const isPlain = (side: Content) =>
    !side || (side.mode !== LINK && !/[\r\0]/.test(side.bytes.toString("latin1")));
  const plain = ours && isPlain(from) && isPlain(to) && fromCrlf(ours.bytes);
  if (ours && plain) {
    const merged = mergeContents(from, to, { ...ours, bytes: plain });
    return typeof merged === "object" ? { ...merged, bytes: withCrlf(merged.bytes) } : merged;
  }
  if (!from || !to || !ours || [from, to, ours].some(({ mode }) => mode === LINK)) return "conflict";
  const mode = ours.mode === from.mode ? to.mode : ours.mode;
  if (ours.bytes.equals(from.bytes) || ours.bytes.equals(to.bytes)) return { mode, bytes: to.bytes };
  const bytes = to.bytes.equals(from.bytes) ? ours.bytes : mergeBytes(from.bytes, to.bytes, ours.bytes);
  return bytes ? { mode, bytes } : "conflict";
}
