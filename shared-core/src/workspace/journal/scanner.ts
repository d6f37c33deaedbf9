import { basename, join } from "node:path";
import { LIMITS } from "../../base/limits.ts";
import { findDoubts, readFiles } from "../git/blobs.ts";
import { blobIdAt, type GitIndex, readIndex } from "../git/index-file.ts";
import { findRepository, readGitFile, type Repository } from "../git/repository.ts";
import { isWithin } from "../path-policy.ts";
import { Baseline, type KnownFile, trackedBelow } from "./baseline.ts";
import type { ObjectStore } from "./object-store.ts";
import { createPacer, stopYoungHeapGrowth } from "./pacer.ts";
import { type FileDifference, scanFiles } from "./scan-files.ts";
import { type FolderScope, scanFolders } from "./scan-folders.ts";
import type { ScanLimits } from "./scan-limits.ts";
import { type StampThread, startStampThread } from "./stamps-ahead.ts";
import {
  ABSENT,
  type Change,
  inspect,
  isSame,
  saveVersion,
  unsavedVersion,
  type Version,
} from "./version.ts";

export interface ScannerOptions {
  /** Where the baseline is kept. */
  folder: string;
  roots: readonly string[];
  home: string;
  limits: ScanLimits;
  /** Told what a scan had to leave out. */
  onGap?: (gap: { uncopied: number; folders: string[] }) => void;
}

/** Finds what a command did, by comparing the workspace with a baseline. */
export interface Scanner {
  /** Brings the baseline up to date. False when it has to be replaced by a new one instead. */
  prepare(): Promise<boolean>;
  /** What changed since `prepare`, with the contents put in `store`. */
  collect(store: ObjectStore): Promise<Change[]>;
  isLarge(): boolean;
  close(): void;
}

const BATCH_BYTES = 2 * 1024 * 1024;
/** With fewer files, a second thread would cost more memory than it saves time. */
const THREAD_FILES = 20_000;

/** Changes whenever a commit, reset or checkout moves `HEAD`. */
export function stampHead({ gitDir }: Repository): string {
  return readGitFile(join(gitDir, "HEAD")) + stampPath(join(gitDir, "logs", "HEAD"));
}

function stampPath(path: string): string {
  const stat = inspect(path);
  return typeof stat === "object" ? `${stat.size}:${stat.mtimeMs}` : "";
}

/** Continues from the baseline in `folder`, if there is one. */
export function openScanner({ folder, roots, home, limits, onGap }: ScannerOptions): Scanner {
  const baseline = new Baseline(folder);
  const small = { files: limits.smallFiles, bytes: limits.smallBytes };
  /** The repositories whose blobs stand in for copies, as they were then. */
  const lenders = new Map<Repository, string>();
  let lentFiles = baseline.files.size;
  let rulesChanged = false;
  let thread: StampThread | undefined;
  const scope: FolderScope = {
    roots,
    home,
    room: () => limits.entries + lentFiles - baseline.files.size - baseline.folders.size,
    skippedIds: new Set(),
  };
  const stampLender = ({ commonDir }: Repository) => stampPath(join(commonDir, "objects", "pack"));

  function isSmall(index: GitIndex, root: string): boolean {
    let { files, bytes } = small;
    for (const [, { size }] of trackedBelow(index, root))
      if (--files < 0 || (bytes -= size) < 0) return false;
    Object.assign(small, { files, bytes });
    return true;
  }

  /** Even a small repository's index is read: it names the tracked files that lie in ignored folders. */
  async function seed(repository: Repository, root: string): Promise<void> {
    const stamp = stampLender(repository);
    const index = readIndex(repository);
    if (!index) return;
    const doubting = isSmall(index, root) ? undefined : findDoubts(index);
    const count = baseline.files.size;
    if (doubting) stopYoungHeapGrowth();
    baseline.addIndex(index, root);
    if (doubting) lentFiles += baseline.files.size - count;
    const doubts = await doubting;
    if (doubts) lenders.set(repository, stamp);
    const doubt = (path: string, origin?: GitIndex) => {
      const file = baseline.files.get(path);
      if (file?.origin === index) baseline.setFile(path, { ...file, origin, trust: "racy" });
    };
    if (!doubts) for (const [path] of trackedBelow(index, root)) doubt(path);
    for (const name of doubts?.unsafe ?? []) doubt(join(index.top, name));
    for (const name of doubts?.converted ?? []) doubt(join(index.top, name), index);
  }

  async function scan(): Promise<{ folders: Change[]; files: FileDifference[] }> {
    const isFirst = baseline.folders.size === 0;
    const seeding: Promise<void>[] = [];
    const onRepository = (repository: Repository, root = repository.top) => {
      if (!isFirst) return;
      const seeded = seed(repository, root);
      // It is awaited after the walk, which must not look like an unhandled failure meanwhile.
      seeded.catch(() => {});
      seeding.push(seeded);
    };
    for (const root of isFirst ? roots : []) {
      const around = findRepository(root);
      const nested = roots.some((other) => other !== root && isWithin(other, root));
      if (around && around.top !== root && !nested) onRepository(around, root);
    }
    let findStamp = thread?.beginScan();
    const folders = await scanFolders(baseline, { ...scope, onRepository });
    await Promise.all(seeding);
    if (!thread && baseline.files.size >= THREAD_FILES) {
      thread = await startStampThread([...baseline.files.keys()]);
      findStamp = thread.beginScan();
    }
    if (folders.newFiles.length > limits.smallFiles) stopYoungHeapGrowth();
    const { differences, uncopied } = await scanFiles(baseline, folders, limits, findStamp);
    if (uncopied > 0 || folders.overflowing.length > 0) onGap?.({ uncopied, folders: folders.overflowing });
    rulesChanged ||= !isFirst && differences.some(({ path }) => basename(path) === ".gitignore");
    return { folders: folders.changes, files: differences };
  }

  return {
    async prepare() {
      // After a garbage collection, which rewrites the packs, git may no longer keep the blobs that were relied on.
      const lent = [...lenders].every(([repository, stamp]) => stampLender(repository) === stamp);
      if (!lent || rulesChanged || baseline.packSize > 4 * limits.copiedBytes || !baseline.isOnDisk())
        return false;
      await scan();
      baseline.flush();
      return !rulesChanged;
    },
    async collect(store) {
      // Against a baseline that was lost, every file would look new.
      if (!roots.every((root) => baseline.folders.has(root))) return [];
      const { folders, files } = await scan();
      const versions = await saveVersions(baseline, files, store);
      const changes = new Map(folders.map((change) => [change.path, change]));
      // A file without a copy that was only moved must not look new, or undo would delete all there is of it.
      const lost = new Set<string>();
      for (const { old, next } of files) {
        if (old && !next && versions.get(old)?.kind === "unsaved")
          lost.add(JSON.stringify(unsavedVersion(old)));
      }
      for (const { path, old, next } of files) {
        if (!old && next && lost.has(JSON.stringify(unsavedVersion(next)))) continue;
        // A file and a folder may have taken each other's place.
        const { before = ABSENT, after = ABSENT } = changes.get(path) ?? {};
        changes.set(path, {
          path,
          before: (old && versions.get(old)) ?? before,
          after: (next && versions.get(next)) ?? after,
          ...(next && old?.ino !== next.ino && { replaced: true }),
        });
      }
      return [...changes.values()].filter(({ before, after }) => !isSame(before, after));
    },
    isLarge: () => baseline.files.size > 10_000,
    close() {
      thread?.close();
      baseline.close();
    },
  };
}

/** Copies both sides of each difference out of the pack and out of git, since neither is there to stay. */
async function saveVersions(
  baseline: Baseline,
  differences: FileDifference[],
  store: ObjectStore,
): Promise<Map<KnownFile, Version>> {
  const pacer = createPacer();
  const versions = new Map<KnownFile, Version>();
  const files = differences.flatMap(({ old, next }) => [old, next]).filter((file) => file !== undefined);
  const isLent = ({ origin, size }: KnownFile) => typeof origin === "object" && size <= LIMITS.editedFile;
  for (const file of files.filter((file) => !isLent(file))) {
    if (pacer.due()) await pacer.pause();
    versions.set(
      file,
      saveVersion(store, file, file.origin === "pack" ? baseline.readCopy(file) : undefined),
    );
  }
  for (const index of baseline.indexes) {
    for (const batch of inBatches(files.filter((file) => isLent(file) && file.origin === index))) {
      const wanted = batch.map(({ offset, size }) => ({ id: blobIdAt(index, offset), size }));
      await pacer.pause();
      const contents = await readFiles(index.top, wanted);
      for (const [at, file] of batch.entries()) versions.set(file, saveVersion(store, file, contents[at]));
    }
  }
  return versions;
}

function* inBatches(files: KnownFile[]): Generator<KnownFile[]> {
  let start = 0;
  let bytes = 0;
  for (const [at, { size }] of files.entries()) {
    bytes += size;
    if (bytes < BATCH_BYTES && at < files.length - 1) continue;
    yield files.slice(start, at + 1);
    start = at + 1;
    bytes = 0;
  }
}
