import assert from "node:assert/strict";
import { mkdtempSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { marked } from "marked";
import { contentOf, say, type Scripted } from "../support/scripted-provider.ts";
import { BINARY, REPOSITORY, type World } from "../support/world.ts";

export const SETTINGS = ".stemcode/agent-profile.json";
export const EVERYTHING = join(
  REPOSITORY,
  "node_modules/@modelcontextprotocol/server-everything/dist/index.js",
);
const TEST_SERVER = fileURLToPath(new URL("mcp-server.mjs", import.meta.url));

export const testServer = (options = {}) => ({
  command: process.execPath,
  args: [TEST_SERVER, JSON.stringify(options)],
});

/** Settings that run a line of JavaScript, in which `input` is stdin as JSON. */
export const script = (source: string) => ({
  command: process.execPath,
  args: ["-e", `const fs = require("fs"); const input = JSON.parse(fs.readFileSync(0, "utf8")); ${source}`],
});

export const toolNames = (request): string[] => request.tools.map((tool) => tool.function.name);
export const textOf = (request): string =>
  request.messages.map((message) => (message.content ? contentOf(message) : "")).join("\n");
export const readLines = (path: string) => readFileSync(path, "utf8").trim().split("\n");

/** A file as Notepad saves it. */
export const asOnWindows = (text: string) => `\ufeff${text.replaceAll("\n", "\r\n")}`;

/** The example files of one section of the docs: each code block that follows a line of just its path. */
export function readExamples(page: string, heading: string): Record<string, string> {
  const tokens = marked.lexer(readFileSync(join(REPOSITORY, "docs/customizing", page), "utf8"));
  let current: string | undefined;
  const section = tokens.filter((token) => {
    if (token.type === "heading" && token.depth === 2) current = token.text;
    return current === heading;
  });
  const text = section.map((token) => token.raw).join("");
  const blocks = [...text.matchAll(/^`([^`\n]+)`:\n\n```\w*\n([^]*?)^```$/gm)];
  assert.ok(blocks.length > 0, `"${heading}" in ${page} has no example`);
  return Object.fromEntries(blocks.map(([, path, content]) => [path, content]));
}

/** A process that has ended but was never reaped counts as gone. */
export function isRunning(pid: string) {
  try {
    process.kill(Number(pid), 0);
    return process.platform !== "linux" || !/\) Z/.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

/** A text that only each feature's own code holds. */
const FEATURES = {
  mcp: "Still starting, so use mcp_search",
  "custom tools": "configuredName",
  hooks: "STEMCODE_HOOK_EVENT",
  audit: "logs/.gitignore",
  "front matter": "has no closing",
  skills: "load it with skill_load",
  memory: "Cut short. Read the file",
  subagents: "The subagent was stopped",
};

/** The features whose code a turn loads, going by V8's own list of scripts. */
export async function listLoadedFeatures(world: World, steps: Scripted[] = []): Promise<string[]> {
  const folder = mkdtempSync(join(world.base, "coverage-"));
  world.provider.reply(...steps, say("ok"));
  await world.run(["-y", "hello"], { env: { NODE_V8_COVERAGE: folder } });
  const urls = readdirSync(folder).flatMap((name) =>
    JSON.parse(readFileSync(join(folder, name), "utf8")).result.map(({ url }) => url),
  );
  const code = urls
    .filter((url) => url.startsWith(pathToFileURL(dirname(BINARY)).href))
    .map((url) => readFileSync(new URL(url), "utf8"))
    .join("");
  return Object.entries(FEATURES).flatMap(([name, mark]) => (code.includes(mark) ? name : []));
}
