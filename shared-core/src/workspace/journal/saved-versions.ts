// Moves what a scan found into a session's store, since neither the baseline nor git's objects are there to stay.
import { readFiles } from "../git/blobs.ts";
import { blobIdAt } from "../git/index-file.ts";
import type { Baseline, KnownFile } from "./baseline.ts";
import { isDiskFull } from "./file-bytes.ts";
import { hashPatiently, type KeptCopies } from "./kept-copies.ts";
import type { ObjectStore } from "./object-store.ts";
import { createPacer } from "./pacer.ts";
import type { FileDifference } from "./scan-files.ts";
import {
  ABSENT,
  type Change,
  fileVersion,
  isSame,
  saveVersion,
  unsavedVersion,
  type Version,
} from "./version.ts";

export interface Holdings {
  baseline: Baseline;
  copies: KeptCopies;
  /** Where else to look for a blob, once the command has deleted, pruned or moved its repository. */
  spareGitFolders: string[];
}

const BATCH_BYTES = 2 * 1024 * 1024;

/** The changes of folders and files together, with the content of both sides in `store`. */
export async function saveChanges(
  { folders, files }: { folders: Change[]; files: FileDifference[] },
  holdings: Holdings,
  store: ObjectStore,
): Promise<Change[]> {
  const versions = new Map<KnownFile, Version>();
  const save = (side: "old" | "next") =>
    saveVersions(
      files.flatMap((file) => file[side] ?? []),
      holdings,
      store,
      versions,
    );
  await save("old");
  // The new content is still in the workspace, so a full disk costs only its copy.
  await save("next").catch((error: unknown) => {
    if (!isDiskFull(error)) throw error;
  });
  const versionOf = (file: KnownFile) => versions.get(file) ?? unsavedVersion(file);

  // A file without a copy that was only moved must not look new, or undo would delete all there is of it.
  const lost = new Set<string>();
  for (const { old, next } of files) {
    if (old && !next && versionOf(old).kind === "unsaved") lost.add(JSON.stringify(unsavedVersion(old)));
  }
  // After `mv a a.bak; cp a.bak a`, it is `a.bak` that has the old inode, and yet it is only a copy of `a`.
  const identify = ({ ino, size, mtimeMs }: KnownFile) => `${ino}:${size}:${mtimeMs}`;
  const refilled = new Map(
    files.flatMap(({ path, old, next }) =>
      old && next && isSame(versionOf(old), versionOf(next)) ? [[identify(old), path]] : [],
    ),
  );
  const changes = new Map(folders.map((change) => [change.path, change]));
  for (const { path, old, next } of files) {
    if (!old && next && lost.has(JSON.stringify(unsavedVersion(next)))) continue;
    // A file and a folder may have taken each other's place.
    const { before = ABSENT, after = ABSENT } = changes.get(path) ?? {};
    const original = next && refilled.get(identify(next));
    changes.set(path, {
      path,
      before: old ? versionOf(old) : before,
      after: next ? versionOf(next) : after,
      ...(next && old?.ino !== next.ino && { replaced: true }),
      ...(original && { copiedFrom: [original] }),
    });
  }
  return [...changes.values()].filter(({ before, after }) => !isSame(before, after));
}

/** Adds to `versions` those of `files` that there is a copy of. */
async function saveVersions(
  files: KnownFile[],
  { baseline, copies, spareGitFolders }: Holdings,
  store: ObjectStore,
  versions: Map<KnownFile, Version>,
): Promise<void> {
  const pacer = createPacer();
  for (const file of files) {
    if (pacer.due()) await pacer.pause();
    if (file.origin === "pack") versions.set(file, saveVersion(store, file, baseline.readCopy(file)));
    if (file.origin !== "kept") continue;
    file.hash ??= await hashPatiently(copies.pathOf(file));
    if (!file.hash || !copies.isOnDisk(file)) continue;
    store.adopt(copies.pathOf(file), file.hash);
    versions.set(file, fileVersion(file.mode, file.hash));
  }
  for (const index of baseline.indexes) {
    for (const batch of inBatches(files.filter((file) => file.origin === index))) {
      const wanted = batch.map(({ offset, size }) => ({ id: blobIdAt(index, offset), size }));
      await pacer.pause();
      const contents = await readFiles(index.top, wanted, spareGitFolders);
      for (const [at, file] of batch.entries()) versions.set(file, saveVersion(store, file, contents[at]));
    }
  }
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
