// Git as a store of the bytes that were in the working tree, which its blobs are not always equal to.
import { listIds, READ_OBJECTS, splitBlobs } from "./batch.ts";
import { blobIdAt, entriesOf, type GitIndex, isBlob } from "./index-file.ts";
import { inGitFolder, readGit, runGit } from "./run-git.ts";

/** The tracked files, by name, whose blobs cannot simply be relied on. */
export interface Doubts {
  /** Filtered or re-encoded on the way in, or only staged, so that garbage collection could take the blob. */
  unsafe: Set<string>;
  /** Git may have changed their line endings. */
  converted: Set<string>;
}

const SIZES_WAIT_MS = 3000;

/** Undefined when git cannot answer, and then no blob is to be relied on. */
export async function findDoubts(index: GitIndex): Promise<Doubts | undefined> {
  const cwd = index.top;
  const names = async (...args: string[]) => (await readGit(args, { cwd }))?.split("\0").slice(0, -1);
  const havingAny = (...attributes: string[]) =>
    names("ls-files", "-z", "--", `:(exclude,attr:${attributes.map((name) => `!${name}`).join(" ")})`);
  try {
    const [staged, marked, autocrlf] = await Promise.all([
      names("diff-index", "--cached", "--name-only", "-z", "HEAD", "--"),
      havingAny("filter", "ident", "working-tree-encoding", "text", "eol", "crlf"),
      readGit(["config", "core.autocrlf"], { cwd }),
    ]);
    if (!staged || !marked) return undefined;
    const filtered = marked.length > 0 ? await havingAny("filter", "ident", "working-tree-encoding") : [];
    if (!filtered) return undefined;
    const everyFile = autocrlf !== undefined && !/^(false|no|off|0)$/i.test(autocrlf);
    const converted =
      everyFile || marked.length > 0 ? await findResized(index, everyFile || new Set(marked)) : [];
    return { unsafe: new Set([...staged, ...filtered]), converted: new Set(converted) };
  } catch {
    return undefined;
  }
}

/** Converting line endings always shortens a file, so one as long as its blob was not converted. */
async function findResized(index: GitIndex, among: Set<string> | true): Promise<string[]> {
  const entries = [...entriesOf(index)].filter((entry) => among === true || among.has(entry.name));
  const answer = await readGit(["cat-file", "--batch-check=%(objectsize)", "--buffer"], {
    cwd: index.top,
    input: listIds(entries.map((entry) => blobIdAt(index, entry.offset))),
    signal: AbortSignal.timeout(SIZES_WAIT_MS),
  }).catch(() => undefined);
  const sizes = answer?.split("\n") ?? [];
  return entries.filter((entry, at) => Number(sizes[at]) !== entry.size).map((entry) => entry.name);
}

/** Whether `readFiles` would give back exactly these bytes for this blob. */
export function canReproduce(bytes: Buffer, id: string): boolean {
  if (isBlob(bytes, id)) return true;
  if (!bytes.includes("\r\n")) return false;
  const blob = withLf(bytes);
  return isBlob(blob, id) && withCrlf(blob).equals(bytes);
}

/**
 * The files of these sizes that the blobs were made from. Undefined for each that is gone or does not fit. A blob
 * that the repository at `cwd` no longer has is looked for in the `spare` git folders.
 */
export async function readFiles(
  cwd: string,
  files: readonly { id: string; size: number }[],
  spare: readonly string[] = [],
): Promise<(Buffer | undefined)[]> {
  const blobs = new Map<string, Buffer>();
  for (const options of [{ cwd }, ...spare.map((folder) => inGitFolder(folder))]) {
    const input = listIds(files.map(({ id }) => id).filter((id) => !blobs.has(id)));
    if (!input) break;
    const result = await runGit(READ_OBJECTS, { ...options, input }).catch(() => undefined);
    for (const [id, blob] of splitBlobs(result?.stdout ?? Buffer.alloc(0))) blobs.set(id, blob);
  }
  return files.map(({ id, size }) => {
    const blob = blobs.get(id);
    if (!blob || !isBlob(blob, id)) return undefined;
    const bytes = blob.length === size ? blob : withCrlf(blob);
    return bytes.length === size ? bytes : undefined;
  });
}

export function withCrlf(blob: Buffer): Buffer {
  return Buffer.from(blob.toString("latin1").replaceAll("\n", "\r\n"), "latin1");
}

export function withLf(bytes: Buffer): Buffer {
  return Buffer.from(bytes.toString("latin1").replaceAll("\r\n", "\n"), "latin1");
}
