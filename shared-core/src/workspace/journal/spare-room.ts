// A command may fill the disk. A file that is written beforehand and deleted then leaves room to record what it did.
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { measureDisk } from "./file-bytes.ts";
import { makePrivateFolder, PRIVATE_FILE } from "./storage.ts";

const SPARE_BYTES = 256 * 1024;

const spareFile = (running: string) => join(running, "spare-room");

export function reserveRoom(running: string): void {
  if (existsSync(spareFile(running)) || measureDisk(running).free < 2 * SPARE_BYTES) return;
  makePrivateFolder(running);
  writeFileSync(spareFile(running), Buffer.alloc(SPARE_BYTES), { mode: PRIVATE_FILE });
}

export function releaseRoom(running: string): void {
  rmSync(spareFile(running), { force: true });
}

export function releaseRoomIfNeeded(running: string): void {
  if (measureDisk(running).free < SPARE_BYTES) releaseRoom(running);
}
