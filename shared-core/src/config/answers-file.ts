// The stored format of the user's answers to approvals. The files are in StemCode's home, where no command reaches:
//
//   permissions/projects/PROJECT-ID.json   what the user saved for a project
//   permissions/sessions/SESSION-ID.json   what a session needs when it is resumed
import { rm } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { StemError } from "../base/errors.ts";
import { parseJson } from "../base/fallible.ts";
import { PERMISSION_MODES } from "../protocol/permission-modes.ts";
import { writeAtomic } from "../system/atomic-write.ts";
import { readUserFile } from "../system/read-text.ts";
import { ensureHome } from "../system/home.ts";
import { permissionRule } from "./settings-schema.ts";

const VERSION = 1;

const createSchema = () =>
  z.object({
    version: z.literal(VERSION),
    /** In a session's file: the id of the project that the answers were given in. */
    project: z.string().optional(),
    mode: z.enum(PERMISSION_MODES).optional(),
    /** In a project's file: the user has had the offer to switch to Auto. */
    offeredAuto: z.boolean().optional(),
    /** "Always" answers. A path in a key is relative if it lies in the workspace, so that it follows a rename. */
    grants: z.array(z.object({ key: z.string(), label: z.string() })).default([]),
    /** From `/allow` and `/deny`. */
    rules: z.array(permissionRule).default([]),
  });
let schema: ReturnType<typeof createSchema> | undefined;

export type AnswersFile = Omit<z.infer<ReturnType<typeof createSchema>>, "version">;

export const NO_ANSWERS: AnswersFile = { grants: [], rules: [] };

export const findAnswersFile = (home: string, kind: "projects" | "sessions", id: string): string =>
  join(home, "permissions", kind, `${encodeURIComponent(id)}.json`);

/** Undefined if there is no file. Throws for one that is damaged or from a later release, which is left as it is. */
export function readAnswers(path: string): AnswersFile | undefined {
  const text = readUserFile(path);
  if (text === undefined) return undefined;
  const value = parseJson(text);
  const { data } = (schema ??= createSchema()).safeParse(value);
  if (data) return data;
  const fault =
    Object(value).version > VERSION
      ? "was written by a later StemCode. Update StemCode, or delete the file"
      : "is damaged. Mend or delete it";
  throw new StemError("storage", `${path}, which holds saved answers, ${fault}.`);
}

export async function writeAnswers(home: string, path: string, answers: AnswersFile): Promise<void> {
  ensureHome(home);
  await writeAtomic(path, `${JSON.stringify({ version: VERSION, ...answers }, undefined, 2)}\n`, {
    mode: 0o600,
  });
}

export function deleteSessionAnswers(home: string, sessionId: string): Promise<void> {
  return rm(findAnswersFile(home, "sessions", sessionId), { force: true });
}
