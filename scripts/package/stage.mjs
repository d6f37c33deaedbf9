import { cpSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const fromRoot = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
export const readJson = (path) => JSON.parse(readFileSync(fromRoot(path), "utf8"));

/** Calls `use` with a temporary folder called `name`, which holds the last build and what goes with it. */
export async function withStage(name, use) {
  const scratch = mkdtempSync(join(tmpdir(), "stemcode-package-"));
  try {
    for (const path of ["dist", "LICENSE", "README.md", "CHANGELOG.md"])
      cpSync(fromRoot(path), join(scratch, name, path), { recursive: true });
    return await use(join(scratch, name));
  } finally {
    rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
  }
}
