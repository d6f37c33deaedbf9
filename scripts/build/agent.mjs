import { build } from "../bundle.mjs";
import { chmodSync, writeFileSync } from "node:fs";

await build({
  entryPoints: {
    stemcode: "acp-server/src/main.ts",
    "index-process": "shared-core/src/code/index/index-process.ts",
    "html-worker": "shared-core/src/tools/web/html-worker.ts",
  },
  outdir: "dist",
  bundle: true,
  // Split ESM with dynamic imports starts fastest: a run parses only what it uses.
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  // jsonc-parser's CommonJS build hides its imports from bundlers.
  alias: { "jsonc-parser": "jsonc-parser/lib/esm/main.js" },
  minify: true,
  legalComments: "none",
  banner: {
    js: 'import{createRequire as __require}from"node:module";const require=__require(import.meta.url);',
  },
  logLevel: "warning",
});
chmodSync("dist/stemcode.js", 0o755);
// `dist` also ships without the root package, inside the editor extension and the archives.
writeFileSync("dist/package.json", '{ "type": "module" }\n');
