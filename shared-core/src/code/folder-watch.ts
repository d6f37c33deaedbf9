import { type FSWatcher, statfsSync, watch } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { codeOf } from "../base/errors.ts";

/** ext4, XFS, Btrfs, tmpfs, overlayfs, ZFS, F2FS: on a shared or remote disk, another machine's writes raise no event. */
const LOCAL_DISKS = new Set([0xef53, 0x58465342, 0x9123683e, 0x01021994, 0x794c7630, 0x2fc12fc1, 0xf2f52010]);
/** The kernel drops events silently once 16,384 are queued. */
const MOST_EVENTS = 8000;
/** The user's editor needs watches too, and all programs share one allowance. */
const MOST_WATCHES = 20_000;

/** Tells which folders had something changed directly in them. */
export interface FolderWatch {
  /** Call it before each reading of the folder, which may by now be another one of the same name. */
  add(folder: string): void;
  remove(folder: string): void;
  /** The folders that changed since the last call. Undefined when any may have. */
  take(): Promise<Set<string> | undefined>;
  close(): void;
}

/** Only Linux queues an event before the write returns, so only there does silence prove that nothing changed. */
export function createFolderWatch(): FolderWatch {
  const watchers = new Map<string, FSWatcher>();
  let working = process.platform === "linux";
  let changed = new Set<string>();
  let events = 0;

  function close(): void {
    working = false;
    for (const watcher of watchers.values()) watcher.close();
    watchers.clear();
  }

  return {
    close,
    add(folder) {
      if (!working) return;
      try {
        if (watchers.size >= MOST_WATCHES || !LOCAL_DISKS.has(statfsSync(folder).type)) return close();
        const watcher = watch(folder, { persistent: false }, () => {
          events++;
          changed.add(folder);
        });
        watchers.get(folder)?.close();
        watchers.set(folder, watcher.on("error", close));
      } catch (error) {
        // Its parent's watch tells when such a folder comes back.
        if (!["ENOENT", "EACCES", "ENOTDIR"].includes(codeOf(error) ?? "")) close();
      }
    },
    remove(folder) {
      watchers.get(folder)?.close();
      watchers.delete(folder);
    },
    async take() {
      // Two waits make sure of one whole turn of the event loop, in which the kernel's queued events are read.
      await setImmediate();
      await setImmediate();
      const taken = working && events < MOST_EVENTS ? changed : undefined;
      [changed, events] = [new Set(), 0];
      return taken;
    },
  };
}
