import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

// Bundled, this file is in `dist` itself. Tests that import the source use the last build.
const DIST = new URL(import.meta.url.endsWith(".ts") ? "../../../dist/" : "./", import.meta.url);

/** The absolute path of a file that ships in `dist`: ripgrep, a grammar, a prompt, the chat view. */
export function locateAsset(name: string): string {
  return fileURLToPath(new URL(name, DIST));
}

const prompts = new Map<string, string>();

/** The text of `NAME.md`, from any `prompts` folder in the source. */
export function readPrompt(name: string): string {
  const text = prompts.get(name) ?? readFileSync(locateAsset(`prompts/${name}.md`), "utf8").trim();
  prompts.set(name, text);
  return text;
}
