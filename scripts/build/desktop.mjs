import { build } from "../bundle.mjs";

const source = "acp-server/src/desktop/page";

await build({
  entryPoints: [
    { in: `${source}/main.tsx`, out: "desktop" },
    ...["desktop.css", "index.html", "icon.png"].map((name) => `${source}/${name}`),
  ],
  outdir: "dist/desktop",
  bundle: true,
  splitting: true,
  format: "esm",
  target: ["chrome123", "firefox121", "safari17.5"],
  loader: { ".html": "copy", ".png": "copy" },
  minify: true,
  legalComments: "none",
  logLevel: "warning",
});
