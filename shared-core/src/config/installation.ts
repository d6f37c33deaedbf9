// How this copy of StemCode was installed, which shows in what lies around `dist`.
import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { locateAsset } from "../system/assets.ts";

export type Installation =
  | { kind: "archive" | "extension" | "clone" | "npm"; folder: string }
  /** An archive in `PREFIX/versions`. The launcher leads to whichever version is the latest. */
  | { kind: "installer"; folder: string; prefix: string; launcher: string };

export function findInstallation(): Installation {
  const folder = resolve(locateAsset(".."));
  const has = (name: string) => existsSync(join(folder, name));
  if (has("extension.cjs")) return { kind: "extension", folder };
  if (has("shared-core")) return { kind: "clone", folder };
  if (!has("runtime")) return { kind: "npm", folder };
  const prefix = dirname(dirname(folder));
  if (basename(dirname(folder)) !== "versions" || !has("../../source")) return { kind: "archive", folder };
  const launcher = join(prefix, "bin", process.platform === "win32" ? "stemcode.cmd" : "stemcode");
  return { kind: "installer", folder, prefix, launcher };
}
