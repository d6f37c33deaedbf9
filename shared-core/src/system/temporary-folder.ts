import { mkdtemp, rm } from "node:fs/promises";

/** Works in a new folder whose path starts with `prefix`, and removes the folder however the work ends. */
export async function inTemporaryFolder<T>(prefix: string, work: (folder: string) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(prefix);
  try {
    return await work(folder);
  } finally {
    // On Windows a program that has just ended can still hold a file.
    await rm(folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
