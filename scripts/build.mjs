// Builds `dist`. Each file in `build/` makes one part of it.
import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { writeNotices } from "./notices/write-for-dist.mjs";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
rmSync("dist", { recursive: true, force: true });
mkdirSync("dist");
await Promise.all(readdirSync("scripts/build").map((part) => import(`./build/${part}`)));
writeNotices();
