import { createRequire } from "node:module";
import type * as TreeSitter from "@vscode/tree-sitter-wasm";
import { locateAsset } from "../../system/assets.ts";

/** Loads the parser's runtime, ready for grammars. */
export async function loadTreeSitter(): Promise<typeof TreeSitter> {
  // Otherwise V8 optimises each grammar in the background, which takes hundreds of megabytes and stalls the exit.
  (await import("node:v8")).setFlagsFromString("--liftoff-only --no-wasm-tier-up --no-wasm-dynamic-tiering");
  const runtime = createRequire(import.meta.url)(
    locateAsset("grammars/tree-sitter.cjs"),
  ) as typeof TreeSitter;
  await runtime.Parser.init();
  return runtime;
}
