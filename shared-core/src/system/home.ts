import { createHash } from "node:crypto";
import { mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { messageOf, StemError } from "../base/errors.ts";

/** The folder for the user's settings, credentials, sessions and journals. Create things in it as private. */
export function findHome(env: NodeJS.ProcessEnv): string {
  return env.STEMCODE_HOME ? resolve(env.STEMCODE_HOME) : join(homedir(), ".stemcode");
}

/** Creates the home, private to the user. */
export function ensureHome(home: string): void {
  try {
    mkdirSync(home, { recursive: true, mode: 0o700 });
  } catch (error) {
    const cure = "Set STEMCODE_HOME to a folder that you can write to.";
    throw new StemError("storage", `Cannot create ${home}: ${messageOf(error)}. ${cure}`, { cause: error });
  }
}

/** A short file name that stands for a path. */
export function hashName(path: string): string {
  return createHash("sha256").update(path).digest("hex").slice(0, 16);
}
