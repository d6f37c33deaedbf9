import { createVSIX } from "@vscode/vsce";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "../bundle.mjs";
import { describePackages, NOTICES_FILE } from "../notices/notices.mjs";

const fromRoot = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const readJson = (path) => JSON.parse(readFileSync(fromRoot(path), "utf8"));

/** Lays the extension out in `folder`, with the last build of `dist` inside it. Returns its version. */
export async function stageExtension(folder) {
  const common = { bundle: true, minify: true, legalComments: "none", logLevel: "warning" };
  const bundles = await Promise.all([
    build({
      ...common,
      entryPoints: [fromRoot("extension-vscode/src/extension.ts")],
      outfile: join(folder, "extension.cjs"),
      platform: "node",
      target: "node20.19",
      external: ["vscode"],
    }),
    build({
      ...common,
      entryPoints: [fromRoot("extension-vscode/src/webview.ts")],
      outfile: join(folder, "webview.js"),
      format: "esm",
    }),
  ]);
  for (const name of ["README.md", "media"]) {
    cpSync(fromRoot(`extension-vscode/${name}`), join(folder, name), { recursive: true });
  }
  for (const name of ["LICENSE", "dist"]) cpSync(fromRoot(name), join(folder, name), { recursive: true });
  const own = describePackages(new Set(bundles.flatMap(({ packages }) => packages)));
  writeFileSync(join(folder, NOTICES_FILE), readFileSync(fromRoot(`dist/${NOTICES_FILE}`), "utf8") + own);
  const { version } = readJson("package.json");
  const files = ["extension.cjs", "webview.js", "dist", "media", "LICENSE", NOTICES_FILE];
  const manifest = { ...readJson("extension-vscode/package.json"), version, files };
  writeFileSync(join(folder, "package.json"), JSON.stringify(manifest, null, 2));
  return version;
}

/** Writes the VSIX into `destination`, and returns its path. */
export async function packExtension(destination) {
  const folder = mkdtempSync(join(tmpdir(), "stemcode-vsix-"));
  try {
    const packagePath = join(destination, `stemcode-vscode-${await stageExtension(folder)}.vsix`);
    await createVSIX({ cwd: folder, packagePath, dependencies: false, allowMissingRepository: true });
    return packagePath;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
