// Works out, file by file and without writing, what another body's changes make of this workspace.
import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { type FileHistory, type Handover, HANDOVER_LIMITS } from "../../protocol/handover.ts";
import { formatSize, LIMITS } from "../../base/limits.ts";
import { findRepository } from "../git/repository.ts";
import { toLfsPointer } from "../git/status.ts";
import { digest } from "../journal/storage.ts";
import { inspect, isReal } from "../journal/version.ts";
import { isWithin, type PathPolicy } from "../path-policy.ts";
import {
  blobId,
  type Content,
  EXECUTABLE,
  FILE,
  fromCrlf,
  isEqual,
  LINK,
  mergeContents,
  readDisk,
} from "./content.ts";
import type { Exchanged, Ledger } from "./ledger.ts";
import { applyFilePatch, type FilePatch, parsePatch } from "./read-patch.ts";
import { isPlainName } from "./survey.ts";
import { type FileStep, readEntries, readTree } from "./trees.ts";

/** A file of theirs that merges. Where `after` equals `before` it only has to be noted. */
export interface Arrival extends FileStep {
  path: string;
  stamps: string[];
  theirs: Exchanged;
}

export interface ImportPlan {
  arrivals: Arrival[];
  /** The files to leave alone, each with the reason. */
  skipped: Map<string, string>;
}

export interface ImportOptions {
  paths: PathPolicy;
  ledger: Ledger;
  /** Why the policy forbids this change, if it does. */
  findRefusal(path: string, kind: "write" | "delete"): Promise<string | undefined>;
}

interface Incoming {
  name: string;
  stamps: string[];
  patch?: FilePatch;
  /** Without a patch, the file is again what it is in their base: this, or nothing. */
  blob?: FileHistory["blob"];
}

const CONFLICT = "it was changed on both sides";
const UNFIT = "its changes do not fit the version here";

/** Throws a reason if the patch cannot be read. */
export async function planImport(
  handover: Handover,
  options: ImportOptions,
  signal: AbortSignal,
): Promise<ImportPlan> {
  const { paths, ledger } = options;
  const incoming = listIncoming(handover).filter(
    ({ name, stamps }) => !ledger.stampsOf(name).includes(stamps.at(-1)!),
  );
  const repository = findRepository(paths.root);
  const top = repository?.top ?? paths.root;
  const git = { cwd: top, signal };
  const trees = repository ? await Promise.all([readTree(handover.base, git), readTree("HEAD", git)]) : [];
  const entriesOf = (name: string) =>
    trees.map((tree) => tree.get(name)).filter((entry) => entry && entry.size <= LIMITS.editedFile);
  const contentOf = await readEntries(
    incoming.flatMap(({ name }) => entriesOf(name)),
    git,
  );
  let room: number = HANDOVER_LIMITS.contents;

  async function planFile(file: Incoming): Promise<Arrival | string> {
    const { name, stamps } = file;
    const path = join(top, name);
    if (!isPlainName(top, name) || !isWithin(paths.root, path) || path === paths.root)
      return "it is outside the workspace";
    const traits = paths.classify(path);
    if (traits.git) return "it belongs to git";
    if (traits.secret) return "it holds credentials";
    const refusal = await options.findRefusal(
      path,
      (file.patch ? file.patch.after : file.blob) ? "write" : "delete",
    );
    if (refusal) return refusal;
    const before = readInPlace(path);
    if (typeof before === "string") return `it is ${before === "large" ? "too large" : before} here`;

    const last = ledger.findNewest(name, stamps);

    const plain = before && fromCrlf(before.bytes);
    const theirs = findTheirs(
      file,
      [
        last?.base,
        ...ledger.listBases(name),
        ...entriesOf(name).map(contentOf),
        plain && { ...before, bytes: plain },
        before,
      ],
      room,
    );
    if (!theirs) return UNFIT;
    room -= theirs.content?.bytes.length ?? 0;
    // On different commits, what the commits differ in is no change of theirs.
    const rebased =
      last?.base && theirs.base ? mergeContents(last.base, theirs.base, last.content) : last?.content;
    const from = last ? rebased : theirs.base;
    if (from === "conflict")
      return isEqual(before, theirs.content)
        ? { name, path, stamps, theirs, before, after: before }
        : CONFLICT;
    const isSmudged =
      before && from && from.bytes.length < 200 && from.bytes.equals(toLfsPointer(before.bytes));
    const ours = isSmudged
      ? from
      : before && process.platform === "win32"
        ? withModeOf(from, before)
        : before;
    const after = mergeContents(from, theirs.content, ours);
    if (after === "conflict") return before ? CONFLICT : "it does not exist here";
    return { name, path, stamps, theirs, before, after: isEqual(after, ours) ? before : after };
  }

  const plan: ImportPlan = { arrivals: [], skipped: new Map() };
  for (const file of incoming) {
    signal.throwIfAborted();
    const outcome = await planFile(file);
    if (typeof outcome === "string") plan.skipped.set(file.name, outcome);
    else plan.arrivals.push(outcome);
  }
  return skipBlocked(plan, top);
}

/** Windows has no executable bit, so its absence is no change. */
function withModeOf(other: Content, file: NonNullable<Content>): Content {
  return other?.mode === EXECUTABLE && file.mode === FILE ? { ...file, mode: EXECUTABLE } : file;
}

/** What is at the path itself: never what a link on the way leads to, nor a file whose name differs in case. */
export function readInPlace(path: string): ReturnType<typeof readDisk> {
  const found = isReal(dirname(path)) ? readDisk(path, LIMITS.editedFile) : undefined;
  return typeof found === "object" && found.mode !== LINK && !isReal(path) ? undefined : found;
}

function listIncoming({ patch, history = [] }: Handover): Incoming[] {
  if (Buffer.byteLength(patch, "base64") > HANDOVER_LIMITS.patch)
    throw new Error(`it is larger than ${formatSize(HANDOVER_LIMITS.patch)}`);
  const files = new Map<string, Incoming>(history.map((file) => [file.name, file]));
  for (const file of parsePatch(Buffer.from(patch, "base64"))) {
    const stamps = files.get(file.name)?.stamps ?? [digest(file.text).slice(0, 12)];
    files.set(file.name, { name: file.name, stamps, patch: file });
  }
  if (files.size > HANDOVER_LIMITS.files) throw new Error(`it has more than ${HANDOVER_LIMITS.files} files`);
  return [...files.values()];
}

/** Their version, and the one in their base. If we have no copy of that, the first of ours that the hunks fit stands in. */
function findTheirs({ patch, blob }: Incoming, versions: Content[], room: number): Exchanged | undefined {
  const ours = versions.filter((version) => version !== undefined);
  const find = (id?: string) => ours.find(({ bytes }) => id === undefined || blobId(bytes).startsWith(id));
  if (!patch) {
    const found = blob && find(blob.id);
    const content = blob && found && { ...found, mode: blob.mode };
    return blob && !found ? undefined : { content, base: content };
  }
  const exact = patch.before && find(patch.before.id);
  const isText = patch.after && patch.body.startsWith("@@");
  for (const old of !patch.before ? [undefined] : exact ? [exact] : isText ? ours : []) {
    const base = old && { ...old, mode: patch.before?.mode ?? old.mode };
    const content = applyFilePatch(patch, base, Math.max(room, 1));
    if (content === "unfit" || (content?.bytes.length ?? 0) > room) continue;
    const isChecked = content && (exact || !old);
    if (!isChecked || blobId(content.bytes).startsWith(patch.after?.id ?? "")) return { content, base };
  }
  // A deletion of what is not here either.
  return !patch.after && ours.length === 0 ? { content: undefined, base: undefined } : undefined;
}

/** Leaves out each file whose place is taken by a folder, or whose folder's place is taken by a file or a link. */
function skipBlocked({ arrivals, skipped }: ImportPlan, top: string): ImportPlan {
  const planned = new Map(arrivals.map(({ path, after }) => [path, after]));
  const isGoing = (path: string) => planned.has(path) && !planned.get(path);
  const isFolder = (path: string) => {
    const stat = inspect(path);
    return typeof stat === "object" && stat.isDirectory();
  };
  const isEmptied = (path: string): boolean =>
    isFolder(path) ? readdirSync(path).every((name) => isEmptied(join(path, name))) : isGoing(path);

  function findObstacle(path: string): string | undefined {
    for (let folder = dirname(path); folder !== top; folder = dirname(folder)) {
      const isTaken = isReal(dirname(folder)) && inspect(folder) && !isFolder(folder) && !isGoing(folder);
      if (isTaken || planned.get(folder)) return "a link or a file stands in the place of its folder";
    }
    return isReal(path) && isFolder(path) && !isEmptied(path) ? "a folder stands in its place" : undefined;
  }

  const free = arrivals.filter(({ name, path, after }) => {
    const obstacle = after && findObstacle(path);
    if (obstacle) skipped.set(name, obstacle);
    return !obstacle;
  });
  return { arrivals: free, skipped };
}
