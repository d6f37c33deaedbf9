// Writes the chat view as one HTML file, which needs no server. Usage: node scripts/embedded-view.mjs FILE
import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { build, bundledPackages } from "./bundle.mjs";
import { describePackages, PREFACE } from "./notices/notices.mjs";

async function bundle(entry) {
  const { outputFiles } = await build({
    entryPoints: [fileURLToPath(new URL(`../shared-core/src/chat-view/${entry}`, import.meta.url))],
    bundle: true,
    write: false,
    target: "chrome123",
    loader: { ".md": "text" },
    minify: true,
    legalComments: "none",
  });
  // HTML would take the highlighter's "<!--" for the start of a comment, and miss the end of the script.
  const text = outputFiles[0].text.replaceAll("<!--", "<\\x21--");
  return { text, hash: `'sha256-${createHash("sha256").update(text).digest("base64")}'` };
}

const [script, style] = await Promise.all(["embedded.ts", "styles/main.css"].map(bundle));
const policy = `default-src 'none'; script-src ${script.hash}; style-src ${style.hash}; img-src data:; base-uri 'none'; form-action 'none'`;
// The page is all that these hosts take from npm, so it carries its own notices.
const notices = (PREFACE + describePackages(bundledPackages)).replace(/--(?=!?>)/g, "- -");
const file = process.argv[2];
mkdirSync(dirname(file), { recursive: true });
writeFileSync(
  file,
  `<!doctype html><html lang="en"><meta charset="utf-8"><title>StemCode</title>
<meta http-equiv="Content-Security-Policy" content="${policy}">
<style>${style.text}</style><body><script>${script.text}</script>
<!--
${notices}-->`,
);
