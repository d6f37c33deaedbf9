import { build } from "../bundle.mjs";

const source = "shared-core/src/chat-view";

await build({
  entryPoints: [
    { in: `${source}/main.tsx`, out: "chat-view" },
    { in: `${source}/styles/main.css`, out: "chat-view" },
  ],
  outdir: "dist/chat-view",
  bundle: true,
  // The highlighter is a chunk of its own, fetched when code first appears.
  splitting: true,
  chunkNames: "[name]-[hash]",
  format: "esm",
  target: ["chrome123", "firefox121", "safari17.5"],
  loader: { ".md": "text" },
  minify: true,
  legalComments: "none",
  logLevel: "warning",
});
