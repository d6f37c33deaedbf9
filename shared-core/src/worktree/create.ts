// Makes a worktree in two steps: at once what the first request to the model needs, and the rest in the background.
import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { homedir } from "node:os";
import { dirname, join, relative, sep } from "node:path";
import { StemError } from "../base/errors.ts";
import { rememberCheckout } from "../config/checkout.ts";
import { listEntries } from "../system/list-entries.ts";
import { findRepository, openRepository } from "../workspace/git/repository.ts";
import { findOperation } from "../workspace/git/status.ts";
import { makePrivateFolder } from "../workspace/journal/storage.ts";
import { followLinks } from "../workspace/path-policy.ts";
import { type CopyJob, createCopier } from "./copy-files.ts";
import { branchOf, listWorktrees, openWorktree, type Worktree, writeRecord } from "./record.ts";

/** Settings, instructions and skills are read from these. */
const READ_AT_START = /^\.(stemcode|agents?|claude)$/;
const LARGEST_FIRST_FILE = 256 * 1024;

/** It is also the name of a folder, on any system, and part of a branch's. */
function checkName(name: string): void {
  const isPlain =
    typeof name === "string" &&
    /^[\p{L}\p{N}][\p{L}\p{N}_.-]{0,39}$/u.test(name) &&
    !/\.\.|\.(lock)?$/.test(name);
  if (!isPlain || /^(con|prn|aux|nul|com\d|lpt\d)(\.|$)/i.test(name))
    throw new StemError(
      "usage",
      `"${name}" cannot name a worktree. Use up to 40 letters, digits and hyphens, as in fix-login.`,
    );
  if (/^(yes|force|skip)$/i.test(name))
    throw new StemError(
      "usage",
      `"${name}" cannot name a worktree, since it is a word of \`/worktree\`. Choose another.`,
    );
}

/** The top of the repository that `root` is in. Throws if it cannot be copied now. */
function findTop(root: string): string {
  const repository = findRepository(root);
  if (!repository)
    throw new StemError(
      "usage",
      `A worktree needs a git repository, and ${root} is not in one. Run \`git init\` first.`,
    );
  if (repository.top === followLinks(homedir()))
    throw new StemError(
      "refused",
      "This repository is your whole home folder, which is too much to copy. Run `git init` in the project.",
    );
  const operation = findOperation(repository);
  if (operation)
    throw new StemError(
      "refused",
      `Git is in the middle of ${operation} here. Finish or abort it, then start the worktree.`,
    );
  return repository.top;
}

/** Records a worktree of the checkout at `root`. It has no files yet. */
export async function recordWorktree(
  home: string,
  root: string,
  id: string,
  name: string,
): Promise<Worktree> {
  checkName(name);
  const subfolder = relative(findTop(root), root);
  const [state, top] = [join(home, "worktrees", id, ".state"), join(home, "worktrees", id, name)];
  // A new record would have the copy emptied.
  if (fs.existsSync(top))
    throw new StemError(
      "storage",
      `The record of the worktree ${name} cannot be read. Its files are in ${top}. Move that folder elsewhere, and the session goes on in a fresh copy.`,
    );
  makePrivateFolder(state);
  const checkoutId = rememberCheckout(home, root).id;
  await writeRecord(state, { version: 1, name, checkoutId, subfolder, updatedAt: Date.now(), transfers: [] });
  const worktree = openWorktree(home, id);
  if (!worktree)
    throw new StemError("storage", `Cannot record the worktree in ${home}. Check that the disk has room.`);
  return worktree;
}

/** An id and a name for a new worktree. Throws if there can be none here, or if the name is in use. */
export async function chooseWorktree(
  home: string,
  root: string,
  wanted?: string,
): Promise<{ id: string; name: string }> {
  findTop(root);
  const id = randomUUID().slice(0, 8);
  if (wanted === undefined) return { id, name: `task-${id.slice(0, 4)}` };
  checkName(wanted);
  const sameName = listWorktrees(home, root).filter(
    ({ name }) => name.toLowerCase() === wanted.toLowerCase(),
  );
  for (const other of sameName) {
    if (await (await import("./clean-up.ts")).cleanUp(other)) continue;
    const { sessionId } = other.record as { sessionId?: string };
    throw new StemError(
      "usage",
      `There is already a worktree named ${other.name}. Continue in it with \`stemcode --session ${sessionId}\`, or choose another name.`,
    );
  }
  return { id, name: wanted };
}

export function describeJob({ checkoutTop, top, home }: Worktree, ignored: string[]): CopyJob {
  const repository = openRepository(checkoutTop);
  if (!repository)
    throw new StemError("failed", `The repository at ${checkoutTop} is gone, so it cannot be copied.`);
  return { from: checkoutTop, to: top, repository, home: followLinks(home), ignored };
}

/** Empties the copy, and gives it what a session reads before its first request. Folders stay, for open handles. */
export async function resetCopy(worktree: Worktree): Promise<void> {
  const { top, root, checkoutTop, objects } = worktree;
  const steps = relative(top, root).split(sep).filter(Boolean);
  const folders = ["", ...steps.map((_, at) => steps.slice(0, at + 1).join("/"))];
  const copier = createCopier(describeJob(worktree, [".stemcode/cache", ".stemcode/logs"]));
  await removeTree(dirname(objects));
  for (const folder of folders) {
    const nameOf = (entry: fs.Dirent) => (folder ? `${folder}/${entry.name}` : entry.name);
    fs.mkdirSync(join(top, folder), { recursive: true });
    for (const entry of listEntries(join(top, folder)))
      if (!folders.includes(nameOf(entry))) await removeTree(join(top, nameOf(entry)));
    for (const entry of listEntries(join(checkoutTop, folder))) {
      const name = nameOf(entry);
      const size = fs.lstatSync(join(checkoutTop, name), { throwIfNoEntry: false })?.size ?? 0;
      if (entry.name === ".git") continue;
      if (entry.isDirectory() && !READ_AT_START.test(entry.name))
        fs.mkdirSync(join(top, name), { recursive: true });
      else if (entry.isDirectory() || size <= LARGEST_FIRST_FILE) copier.copy(name);
    }
  }
  fs.mkdirSync(join(top, ".git"));
  fs.writeFileSync(join(top, ".git", "HEAD"), `ref: refs/heads/${branchOf(worktree)}\n`);
}

/** Also removes what a tool has made read-only, as Go does its modules. */
export async function removeTree(path: string): Promise<void> {
  const remove = () => fs.promises.rm(path, { recursive: true, force: true, maxRetries: 3 });
  function unlock(folder: string): void {
    fs.chmodSync(folder, 0o700);
    for (const entry of listEntries(folder)) if (entry.isDirectory()) unlock(join(folder, entry.name));
  }
  await remove().catch(() => {
    unlock(path);
    return remove();
  });
}
