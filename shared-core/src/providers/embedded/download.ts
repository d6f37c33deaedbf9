import { createHash } from "node:crypto";
import { createReadStream, createWriteStream, statSync } from "node:fs";
import { mkdir, rm, statfs } from "node:fs/promises";
import { dirname } from "node:path";
import { pipeline } from "node:stream/promises";
import { renamePatiently } from "../../system/rename.ts";
import { codeOf, messageOf, StemError } from "../../base/errors.ts";
import { formatSize } from "../../base/limits.ts";
import { takeLock } from "../../system/lock.ts";
import { ProviderError } from "../provider-error.ts";
import { withRetries } from "../retry.ts";
import { getFromHub, type HubFile } from "./hub.ts";

export interface Download {
  file: HubFile;
  path: string;
  env: NodeJS.ProcessEnv;
  onProgress: (bytes: number) => void;
}

/** Named by content, so that the parts of two versions of a file are never joined. */
const locatePart = (file: HubFile, path: string) =>
  `${path}.${file.sha256?.replace(/\W/g, "").slice(0, 12) ?? file.bytes}.part`;

/** How much an earlier download left. */
export function measurePart(file: HubFile, path: string): number {
  return statSync(locatePart(file, path), { throwIfNoEntry: false })?.size ?? 0;
}

async function fetchRest({ file, path, env, onProgress }: Download, signal: AbortSignal): Promise<void> {
  const had = measurePart(file, path);
  if (had >= file.bytes) return;
  const response = await getFromHub(env, file.url, had > 0 ? { range: `bytes=${had}-` } : {}, signal);
  // A server that ignores the range sends the whole file.
  let bytes = response.statusCode === 206 ? had : 0;
  const output = createWriteStream(locatePart(file, path), { flags: bytes > 0 ? "a" : "w" });
  const done = pipeline(response, output, { signal });
  response.on("data", (chunk: Buffer) => onProgress((bytes += chunk.length)));
  const failure = await done.then(
    () => undefined,
    (error: unknown) => error,
  );
  if (!output.closed) await new Promise<void>((resolve) => output.once("close", resolve));
  if (Object(failure).syscall === "write" || Object(failure).syscall === "open")
    throw new StemError(
      "storage",
      `Cannot write ${path}: ${messageOf(failure)}. Free some space, and run /onboard local to go on.`,
    );
  if (measurePart(file, path) >= file.bytes) return;
  const fault = `The download broke off (${codeOf(failure) ?? "it ended early"}).`;
  throw new ProviderError("provider_error", `${fault} Run /onboard local to go on from where it stopped.`, {
    retry: "transient",
  });
}

async function isIntact(file: HubFile, path: string, signal: AbortSignal): Promise<boolean> {
  const hash = createHash("sha256");
  await pipeline(createReadStream(locatePart(file, path), { highWaterMark: 1 << 20 }), hash, { signal });
  return measurePart(file, path) === file.bytes && (!file.sha256 || hash.digest("hex") === file.sha256);
}

/** Downloads a file, going on from whatever an earlier try left. It gets its name only once its hash is right. */
export async function download(job: Download, signal: AbortSignal): Promise<void> {
  const { file, path } = job;
  await mkdir(dirname(path), { recursive: true });
  const { bavail, bsize } = await statfs(dirname(path));
  const needed = file.bytes - measurePart(file, path);
  if (bavail * bsize < needed) {
    const fault = `The model needs ${formatSize(needed)}, and ${dirname(path)} has ${formatSize(bavail * bsize)} free.`;
    throw new StemError("storage", `${fault} Free some space, or choose a smaller one.`);
  }
  const release = takeLock(
    `${path}.lock`,
    () => "Another StemCode is downloading this model. Wait for it to finish.",
  );
  try {
    await withRetries(
      () => fetchRest(job, signal),
      () => {},
      signal,
    );
    if (await isIntact(file, path, signal)) return await renamePatiently(locatePart(file, path), path);
    await rm(locatePart(file, path));
    throw new StemError(
      "failed",
      "The download does not match its checksum, and was removed. Run /onboard local again.",
    );
  } finally {
    release();
  }
}
