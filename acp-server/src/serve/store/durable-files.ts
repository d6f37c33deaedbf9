// Writes that survive a power cut.
import { type FileHandle, open } from "node:fs/promises";

export async function withFile<T>(
  path: string,
  flags: string,
  use: (file: FileHandle) => Promise<T>,
): Promise<T> {
  const file = await open(path, flags, 0o600);
  try {
    return await use(file);
  } finally {
    await file.close();
  }
}

/** Keeps the names that were made, moved or removed in a folder. Windows has no such call, and needs none. */
export async function syncFolder(path: string): Promise<void> {
  if (process.platform !== "win32") await withFile(path, "r", (folder) => folder.sync());
}

/** Writes at the end of a file's whole lines. A failure leaves none of it. */
export async function writeLine(file: FileHandle, length: number, line: string): Promise<number> {
  const bytes = Buffer.from(line);
  try {
    for (let at = 0; at < bytes.length;)
      at += (await file.write(bytes, at, bytes.length - at, length + at)).bytesWritten;
    await file.datasync();
    return length + bytes.length;
  } catch (error) {
    await file.truncate(length);
    throw error;
  }
}
