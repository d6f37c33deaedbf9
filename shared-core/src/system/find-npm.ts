import { dirname, join } from "node:path";

/** The folder of the npm that came with the running Node. It may not exist. */
export function locateBundledNpm(): string {
  const modules = process.platform === "win32" ? "node_modules" : "../lib/node_modules";
  return join(dirname(process.execPath), modules, "npm");
}
