import { build } from "../bundle.mjs";

const source = "acp-server/src/serve/page";

await build({
  entryPoints: [
    { in: `${source}/main.tsx`, out: "page" },
    { in: `${source}/page.css`, out: "page" },
    { in: `${source}/index.html`, out: "index" },
    { in: "acp-server/src/desktop/page/icon.png", out: "icon" },
  ],
  outdir: "dist/server-page",
  bundle: true,
  splitting: true,
  format: "esm",
  target: ["chrome123", "firefox124", "safari17.5"],
  loader: { ".html": "copy", ".png": "copy", ".md": "text" },
  minify: true,
  legalComments: "none",
  logLevel: "warning",
});
