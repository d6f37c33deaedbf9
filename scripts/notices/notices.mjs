// Sets out the licences of other people's work in a package of ours.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const NOTICES_FILE = "THIRD-PARTY-NOTICES.txt";
export const PREFACE =
  "StemCode contains the following work of others, under these licences. Libraries are trimmed and minified.\n";
/** These ship binaries, and say nothing of what is in them. `prebuilt.txt` does. */
export const PREBUILT = ["node_modules/@vscode/ripgrep", "node_modules/@vscode/tree-sitter-wasm"];

/** Those that ask for no more than a notice. */
const PERMISSIVE = /\b(MIT|ISC|0BSD|BSD-[23]-Clause|Apache-2\.0|BlueOak-1\.0\.0|CC0-1\.0|Unlicense)\b/;
const LICENCE_FILE = /^(licen[cs]e|copying|notice|third.?party.?notices)(-\w+)?(\.(md|txt))?$/i;

/** Each text once, under the titles of all who share it. */
export function formatNotices(notices) {
  const titles = new Map();
  for (const notice of notices) {
    const text = notice.text.replaceAll("\r\n", "\n").trim();
    titles.set(text, new Set(titles.get(text)).add(notice.title));
  }
  const rule = "=".repeat(80);
  return [...titles].map(([text, all]) => `\n${rule}\n${[...all].join("\n")}\n${rule}\n\n${text}\n`).join("");
}

/** Also those in subfolders, where a package keeps the code of others. */
export function findLicenceFiles(folder) {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return entry.name === "node_modules" ? [] : findLicenceFiles(path);
    return LICENCE_FILE.test(entry.name) ? [path] : [];
  });
}

export function readTexts(paths) {
  return [...new Set(paths.map((path) => readFileSync(path, "utf8").trim()))].join("\n\n");
}

/** For work that declares the MIT licence and comes without its text. */
export function stateMit(holder) {
  return `Copyright (c) ${holder}\n\n${readFileSync(new URL("mit.txt", import.meta.url), "utf8")}`;
}

export function readPackage(folder) {
  const { name, version, license, author } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  if (!license?.split(" AND ").every((part) => PERMISSIVE.test(part)))
    throw new Error(`${name} is under ${license ?? "no licence"}, which StemCode cannot ship. Use another.`);
  const title = `${name} ${version} (${license})`;
  const text = readTexts(findLicenceFiles(folder));
  if (text) return { title, text };
  const holder = author?.name ?? author ?? `the authors of ${name}`;
  if (license === "MIT") return { title, text: stateMit(holder) };
  return { title, text: `Copyright (c) ${holder}\n\nThe terms are at https://spdx.org/licenses/${license}` };
}

/** The notices of the npm packages in these folders. */
export function describePackages(folders) {
  return formatNotices([...folders].map(readPackage).sort((a, b) => a.title.localeCompare(b.title, "en")));
}
