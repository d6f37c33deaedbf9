// Puts one version on the disk, in two halves, so that several files can be made ready before any of them changes.
import { randomBytes } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { LIMITS } from "../../base/limits.ts";
import { type StagedWrite, stageWrite } from "../../system/atomic-write.ts";
import { renamePatientlySync } from "../../system/rename.ts";
import type { ObjectStore } from "./object-store.ts";
import type { Move } from "./session-log.ts";
import type { Version } from "./version.ts";

/** Readies the step from `from`, which is what the path holds now. Undefined when the stored content is gone. */
export async function stageVersion(
  store: ObjectStore,
  { path, from, to, replaced }: Move,
): Promise<StagedWrite | undefined> {
  const isRewrite = from.kind === "file" && to.kind === "file";
  const hasOtherNames = isRewrite && fs.statSync(path).nlink > 1;
  // A rewrite keeps the file's owner and its other names, unless the turn itself linked it to another file.
  if (isRewrite && !(replaced && hasOtherNames) && store.sizeOf(to.hash) <= LIMITS.editedFile) {
    const bytes = store.get(to.hash);
    return bytes && stageWrite(path, bytes, { mode: to.mode });
  }
  if (to.kind === "file" && !store.has(to.hash)) return undefined;

  const isNewEntry = to.kind === "file" || to.kind === "link";
  const beside = isNewEntry && join(dirname(path), `.stemcode-${randomBytes(6).toString("hex")}.tmp`);
  const discard = async () => {
    if (beside) fs.rmSync(beside, { force: true });
  };
  try {
    if (beside) create(store, beside, to);
  } catch (error) {
    await discard();
    throw error;
  }
  return {
    discard,
    async commit() {
      if (from.kind === "folder" && to.kind !== "folder") fs.rmdirSync(path);
      else if (!beside && from.kind !== "absent" && from.kind !== "folder") fs.unlinkSync(path);
      if (beside) renamePatientlySync(beside, path);
      if (to.kind === "folder") fs.mkdirSync(path, { recursive: true, mode: to.mode | 0o700 });
    },
  };
}

function create(store: ObjectStore, path: string, version: Version): void {
  fs.mkdirSync(dirname(path), { recursive: true });
  if (version.kind === "link") fs.symlinkSync(version.target, path);
  if (version.kind !== "file") return;
  store.copyTo(version.hash, path);
  const descriptor = fs.openSync(path, "r+");
  try {
    fs.fchmodSync(descriptor, version.mode);
    fs.fdatasyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}
