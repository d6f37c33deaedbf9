import { build } from "../bundle.mjs";

await build({
  entryPoints: { "local-engine": "shared-core/src/providers/embedded/engine-process.ts" },
  outdir: "dist",
  bundle: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  minify: true,
  logLevel: "warning",
});
