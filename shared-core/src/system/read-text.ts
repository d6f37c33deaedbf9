import { readFileSync, statSync } from "node:fs";
import { codeOf, messageOf, StemError } from "../base/errors.ts";
import { formatSize, LIMITS } from "../base/limits.ts";

/** A settings, instructions, agent or skill file as UTF-8 with LF endings, or undefined if there is none. */
export function readUserFile(path: string): string | undefined {
  try {
    const stat = statSync(path, { throwIfNoEntry: false });
    if (!stat) return undefined;
    if (!stat.isFile()) throw new Error("it is not a regular file");
    if (stat.size > LIMITS.settingsFile) {
      throw new Error(`it is ${formatSize(stat.size)}, and the limit is ${formatSize(LIMITS.settingsFile)}`);
    }
    return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path)).replace(/\r\n?/g, "\n");
  } catch (error) {
    if (codeOf(error) === "ENOTDIR") return undefined;
    const notUtf8 = codeOf(error) === "ERR_ENCODING_INVALID_ENCODED_DATA";
    const detail = notUtf8 ? "it is not UTF-8. Save it as UTF-8." : `${messageOf(error)}. Mend or remove it.`;
    throw new StemError("invalid_settings", `Cannot read ${path}: ${detail}`, { cause: error });
  }
}
