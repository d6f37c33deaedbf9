// Finds the changed files that must never be committed: those that hold the user's own work, or a secret.
import { join, relative } from "node:path";
import { listNames } from "../base/list-names.ts";
import { decodeText } from "../system/encoding.ts";
import type { Repository } from "../workspace/git/repository.ts";
import { runGit } from "../workspace/git/run-git.ts";
import { type DirtyFile, hasOpaqueFilter, isStoredAs, wasInHead } from "../workspace/git/status.ts";
import type { AgentFile, Authorship } from "../workspace/journal/authorship.ts";
import { bytesOf, gitModeOf } from "../workspace/journal/git-versions.ts";
import { isSame, type Version } from "../workspace/journal/version.ts";
import { isWithin } from "../workspace/path-policy.ts";

type ChangedFile = AgentFile & DirtyFile;

export interface Candidate extends ChangedFile {
  status: "added" | "modified" | "deleted";
  /** It was copied from a file that git ignores, or from an untracked one of the user's. */
  isPrivateCopy?: boolean;
  /** The turn that took it out of git and left it on the disk, as `git rm --cached` does. */
  untrackedIn?: string;
  /** Its text in `HEAD` and now, with secrets hidden. Empty for a binary file. */
  readTexts(): Promise<[before: string, after: string]>;
}

export interface Blocked {
  name: string;
  cause: keyof typeof CAUSES;
}

interface Sources {
  repository: Repository;
  status: Map<string, DirtyFile>;
  journal: Pick<Authorship, "readOrigins">;
  redactFile: (text: string, path: string) => string;
}

const CAUSES = {
  mixed: (names: string) => `your own uncommitted work is also in ${names}`,
  moved: (names: string) => `your own ignored or untracked files were moved to ${names}`,
  secret: (names: string) => `a secret would be committed in ${names}`,
  large: (names: string) => `${names} is too large to check for uncommitted work of yours`,
  filter: (names: string) =>
    `${names} goes through a git filter, so it cannot be checked for uncommitted work of yours`,
};

export function describeBlocked(blocked: Blocked[]): string {
  const namesWith = (cause: string) => blocked.filter((file) => file.cause === cause).map(({ name }) => name);
  return [...new Set(blocked.map(({ cause }) => cause))]
    .map((cause) => CAUSES[cause](listNames(namesWith(cause))))
    .join("; ");
}

export async function checkFiles(
  files: ChangedFile[],
  sources: Sources,
  signal: AbortSignal,
): Promise<{ candidates: Candidate[]; blocked: Blocked[] }> {
  const checked = new Map<string, Candidate | Blocked>();
  for (const file of files) {
    const result = await checkContent(file, sources, signal);
    if (result) checked.set(file.path, result);
  }

  const origins = [...new Set(files.flatMap((file) => [...file.sources, ...file.copiedFrom]))];
  const { ignored, tracked } = await classifySources(sources, origins, signal);
  const isPrivate = (path: string) =>
    ignored.has(path) ||
    (sources.status.has(path) && !tracked.has(path) && !("status" in (checked.get(path) ?? {})));
  for (const file of checked.values())
    if ("status" in file) file.isPrivateCopy = file.copiedFrom.some(isPrivate);
  // The user's file is still the user's under a new name.
  const isUsers = (source: string, { head }: ChangedFile) =>
    ignored.has(source) || (!head && (!tracked.has(source) || "cause" in (checked.get(source) ?? {})));
  const results = [...checked.values()].map((file): Candidate | Blocked =>
    "cause" in file ||
    file.status === "deleted" ||
    !(file.fromUncovered || file.sources.some((source) => isUsers(source, file)))
      ? file
      : { name: file.name, cause: "moved" },
  );
  return {
    candidates: results.filter((file): file is Candidate => !("cause" in file)),
    blocked: results.filter((file) => "cause" in file),
  };
}

async function classifySources(
  { repository: { top }, status }: Sources,
  paths: string[],
  signal: AbortSignal,
): Promise<{ ignored: Set<string>; tracked: Set<string> }> {
  const tracked = new Set(paths.filter((path) => status.get(path)?.head));
  const unknown = paths.filter((path) => !tracked.has(path) && isWithin(top, path));
  if (unknown.length === 0) return { ignored: new Set(), tracked };
  const list = async (args: string[], input?: Buffer) =>
    (await runGit(args, { cwd: top, input, signal })).stdout
      .toString()
      .split("\0")
      .map((name) => join(top, name));
  const names = Buffer.from(unknown.map((path) => `./${relative(top, path)}\0`).join(""));
  const [ignored, listed] = await Promise.all([
    list(["check-ignore", "-z", "--stdin"], names),
    list(["ls-files", "-z"]),
  ]);
  return { ignored: new Set(ignored), tracked: new Set([...tracked, ...listed]) };
}

/** Undefined when the agent has left the file as it found it. */
async function checkContent(
  file: ChangedFile,
  sources: Sources,
  signal: AbortSignal,
): Promise<Candidate | Blocked | undefined> {
  const { repository, redactFile } = sources;
  const { name, path, head } = file;
  const contents = await readContents(file, sources, signal);
  if (contents === "unchanged") return undefined;
  if (contents === "large") return { name, cause: "large" };
  if (!contents)
    return { name, cause: head && (await hasOpaqueFilter(repository, name, signal)) ? "filter" : "mixed" };
  const [before, after] = await Promise.all([textOf(contents.committed), textOf(contents.now)]);
  if (addsSecret(before, after, redactFile(after, path))) return { name, cause: "secret" };
  return {
    ...file,
    status: !contents.now ? "deleted" : head ? "modified" : "added",
    readTexts: () => readRedacted(file, sources, signal),
  };
}

/** Read again, since only a few files are quoted to the model and there may be thousands. */
async function readRedacted(
  file: ChangedFile,
  sources: Sources,
  signal: AbortSignal,
): Promise<[string, string]> {
  const contents = await readContents(file, sources, signal);
  if (typeof contents !== "object") return ["", ""];
  const redacted = async (content?: Buffer) => sources.redactFile(await textOf(content), file.path);
  return [await redacted(contents.committed), await redacted(contents.now)];
}

/** Undefined unless the agent's changes alone lead from what `HEAD` holds to what is there now. A side without a file has no bytes. */
async function readContents(
  { path, name, head, mode }: ChangedFile,
  { repository, journal }: Sources,
  signal: AbortSignal,
): Promise<{ committed?: Buffer; now?: Buffer } | "large" | "unchanged" | undefined> {
  const { now: version, first, origins, contents } = await journal.readOrigins(path);
  const now = version && bytesOf(contents, version);
  // A copy that cannot be read must not look like a deleted file.
  if (!version || (!now && gitModeOf(version))) return "large";
  if (!head && !now) return "unchanged";

  async function isInHead(origin: Version): Promise<boolean> {
    if (!head) return !gitModeOf(origin);
    const bytes = bytesOf(contents, origin);
    const modeIsUsers = now !== undefined && mode !== head.mode && gitModeOf(origin) !== head.mode;
    return !!bytes && !modeIsUsers && isStoredAs(repository, { name, id: head.id }, bytes, signal);
  }

  for (const origin of origins) {
    if (!(await isInHead(origin))) continue;
    const committed = bytesOf(contents, origin);
    if (!first || isSame(first, origin)) return { committed, now };
    // The file was not like `HEAD` when the agent began. `git stash` and `git stash pop` take it there and back.
    const found = bytesOf(contents, first);
    if (gitModeOf(first) ? !found : first.kind === "unsaved") return "large";
    const isUsers =
      (isSame(first, version) || shareAChange(committed, found, now)) &&
      !(await wasInHead(repository, name, found, signal));
    if (!isUsers) return { committed, now };
    return isSame(first, version) ? "unchanged" : undefined;
  }
  return undefined;
}

/** Whether both `a` and `b` add some line to `base`, or both remove one. */
function shareAChange(...versions: [base?: Buffer, a?: Buffer, b?: Buffer]): boolean {
  const counts = new Map<string, [number, number, number]>();
  for (const [side, bytes] of versions.entries()) {
    for (const line of bytes?.toString("latin1").split("\n") ?? []) {
      if (!counts.has(line)) counts.set(line, [0, 0, 0]);
      counts.get(line)![side]!++;
    }
  }
  return [...counts].some(([line, [base, a, b]]) => line.trim() !== "" && (a - base) * (b - base) > 0);
}

async function textOf(bytes: Buffer | undefined): Promise<string> {
  return (bytes && (await decodeText(bytes))) ?? "";
}

/** A secret that was committed before is no reason to hold back other work in its file. */
function addsSecret(before: string, after: string, redacted: string): boolean {
  if (after === redacted) return false;
  const harmless = new Set([before, redacted].flatMap((text) => text.split("\n")));
  return after.split("\n").some((line) => !harmless.has(line));
}
