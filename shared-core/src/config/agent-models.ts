import { readdirSync } from "node:fs";
import { join } from "node:path";
import { parseDocument } from "./front-matter.ts";
import { readUserFile } from "./read-text.ts";

function readModel(path: string): string | undefined {
  try {
    return parseDocument(readUserFile(path) ?? "").text("model");
  } catch {
    // A broken file is skipped, and reported, when the profiles are loaded.
    return undefined;
  }
}

/** A line to trust for each model that an agent file in this folder chooses. */
export function describeAgentModels(folder: string, prefix = "agents"): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const [path, name] = [join(folder, entry.name), `${prefix}/${entry.name}`];
    if (entry.isDirectory()) return describeAgentModels(path, name);
    const model = /\.md$/i.test(name) ? readModel(path) : undefined;
    return model && model !== "inherit" ? `${name} uses the model ${model}` : [];
  });
}
