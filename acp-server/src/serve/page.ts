import type { Env, Hono } from "hono";
import { compress } from "hono/compress";
import { etag } from "hono/etag";
import { getMimeType } from "hono/utils/mime";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { locateAsset } from "@stemcode/core/system/assets";
import { OWN_PAGE_POLICY } from "@stemcode/core/protocol/host";

const HEADERS = {
  "Content-Security-Policy": OWN_PAGE_POLICY,
  "Referrer-Policy": "no-referrer",
  "X-Content-Type-Options": "nosniff",
  "Cross-Origin-Opener-Policy": "same-origin",
  // Kept by the browser, but checked at each load, so that an upgrade shows at once.
  "Cache-Control": "no-cache",
};

/** Serves the web page at `/`. It is the same for everybody, needs no token, and names its files relatively. */
export function mountPage<E extends Env>(app: Hono<E>): void {
  const folder = locateAsset("server-page");
  for (const name of readdirSync(folder)) {
    // Read now: an upgrade in place must not mix two versions' files.
    const body = readFileSync(join(folder, name));
    const headers = { ...HEADERS, "Content-Type": getMimeType(name) ?? "application/octet-stream" };
    const path = name === "index.html" ? "/" : `/${name}`;
    app.get(path, compress(), etag(), (context) => context.body(body, 200, headers));
  }
}
