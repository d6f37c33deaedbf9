// Where the embedded model's parts are, in StemCode's home.
import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { StemError } from "../../base/errors.ts";

export const RUNTIME_VERSION = "3.21.1";

/** It exists only once the install is complete. */
export function locateRuntime(home: string): string {
  return join(home, "local", `node-llama-cpp-${RUNTIME_VERSION}`);
}

export function hasRuntime(home: string): boolean {
  return existsSync(locateRuntime(home));
}

/** `owner/repository:QUANT` on Hugging Face. */
export function parseModelId(id: string): { repository: string; quant: string } {
  const [, repository, quant = "Q4_K_M"] = /^(?:hf:)?(\w[\w.-]*\/\w[\w.-]*)(?::(\w+))?$/.exec(id) ?? [];
  if (repository && !/\.gguf$/i.test(repository)) return { repository, quant: quant.toUpperCase() };
  const forms =
    "Give a Hugging Face GGUF repository, as owner/name:Q4_K_M, or the absolute path of a .gguf file.";
  throw new StemError("usage", `"${id}" does not name a model. ${forms}`);
}

/** A downloaded file gets this name only once it is whole and checked. */
export function locateModel(home: string, id: string): string {
  if (isAbsolute(id)) return id;
  const { repository, quant } = parseModelId(id);
  return join(home, "local", "models", repository, `${quant}.gguf`);
}
