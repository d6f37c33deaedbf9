import { existsSync, readFileSync, statSync } from "node:fs";
import { extname, join } from "node:path";
import { LIMITS } from "../../base/limits.ts";
import type { PathPolicy } from "../../workspace/path-policy.ts";

/** The workspace's own pages are served under this name. On `file:` a page could show any file of the machine. */
export const WORKSPACE_HOST = "workspace.localhost";

/** The browser sniffs the rest. */
const TYPES: Record<string, string> = {
  ".html": "text/html",
  ".htm": "text/html",
  ".css": "text/css",
  ".js": "text/javascript",
  ".mjs": "text/javascript",
  ".json": "application/json",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};

export function urlOfFile(paths: PathPolicy, path: string): URL {
  return new URL(
    `http://${WORKSPACE_HOST}/${paths.display(path).split("/").map(encodeURIComponent).join("/")}`,
  );
}

/** The file for a URL of `WORKSPACE_HOST`, if it exists and the path policy lets it be shown. */
export function serveFile(
  paths: PathPolicy,
  url: URL,
): { path: string; type?: string; body: Buffer } | undefined {
  try {
    const named = join(paths.root, decodeURIComponent(url.pathname));
    const index = join(named, "index.html");
    const path = paths.resolve(existsSync(index) ? index : named);
    const { inside, hidden, secret, git } = paths.classify(path);
    const stat = statSync(path);
    if (!inside || hidden || secret || git || !stat.isFile() || stat.size > LIMITS.message) return undefined;
    return { path, type: TYPES[extname(path).toLowerCase()], body: readFileSync(path) };
  } catch {
    return undefined;
  }
}
