import { realpathSync } from "node:fs";
import { join, relative, sep } from "node:path";
import { orUndefined } from "../base/fallible.ts";
import { parseDocument } from "./front-matter.ts";
import { listMarkdownFiles } from "../system/list-entries.ts";
import { readUserFile } from "../system/read-text.ts";

function readModel(path: string): string | undefined {
  // A broken file is skipped, and reported, when the profiles are loaded.
  return orUndefined(() => parseDocument(readUserFile(path) ?? "").text("model"));
}

/** A line to trust for each model that a workspace's agent files choose. Its `.stemcode/agents` has to exist. */
export function describeAgentModels(root: string): string[] {
  const folder = realpathSync.native(join(root, ".stemcode", "agents"));
  // A link out of the workspace gives no profiles, and could lead to the whole disk.
  if (!folder.startsWith(join(realpathSync.native(root), sep))) return [];
  return listMarkdownFiles(folder).flatMap((path) => {
    const model = readModel(path);
    const name = relative(folder, path).replaceAll(sep, "/");
    return model && model !== "inherit" ? `agents/${name} uses the model ${model}` : [];
  });
}
