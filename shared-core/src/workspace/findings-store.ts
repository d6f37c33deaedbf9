// Each repository's latest findings, kept in StemCode's home for `stemcode lsp`. No text of a file is stored.
import { mkdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fastHash } from "../base/fast-hash.ts";
import { writeAtomic } from "../system/atomic-write.ts";
import { ensureHome, hashName } from "../system/home.ts";
import { listEntries } from "../system/list-entries.ts";
import type { Finding } from "../protocol/findings.ts";
import { findRepository } from "./git/repository.ts";

const VERSION = 1;

export interface StoredFinding extends Omit<Finding, "path"> {
  /** The same when a later review says the same of the same code. */
  id: string;
  /** The hash of the line with its indentation, which the suggestion was written for. */
  exact: number;
}

export interface ReviewedFile {
  /** Absolute. */
  path: string;
  /** The file as it was reviewed: a hash of each line, without the space around it. */
  lines: number[];
  findings: StoredFinding[];
}

/** Names a line by its file and its text, so that the name survives edits elsewhere. */
export function identifyLine(path: string, lines: string[], line: number): string {
  const text = lines[line - 1]?.trim();
  const twins = lines.slice(0, line - 1).filter((other) => other.trim() === text).length;
  return hashName(JSON.stringify([path, text, twins]));
}

export function ensureFindingsFolder(home: string): string {
  const folder = join(home, "findings");
  ensureHome(home);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return folder;
}

/** Replaces the findings of the repository that holds `root`. `texts` has each file as it was reviewed. */
export async function saveFindings(
  home: string,
  root: string,
  findings: Finding[],
  texts: ReadonlyMap<string, string>,
): Promise<void> {
  const files = [...new Set(findings.map(({ path }) => path))].map((name): ReviewedFile => {
    const path = resolve(root, name);
    const lines = (texts.get(name) ?? "").split(/\r?\n/);
    return {
      path,
      lines: lines.map((line) => fastHash(line.trim())),
      findings: findings
        .filter((finding) => finding.path === name)
        .map(({ path: _path, ...finding }) => ({
          ...finding,
          id: hashName(identifyLine(path, lines, finding.line) + finding.title),
          exact: fastHash(lines[finding.line - 1] ?? ""),
        })),
    };
  });
  const record = join(ensureFindingsFolder(home), `${hashName(findRepository(root)?.top ?? root)}.json`);
  await writeAtomic(record, JSON.stringify({ version: VERSION, files }));
}

/** Each dismissal is an empty file of its own, so that editors and reviews never overwrite one another. */
export async function dismissFinding(home: string, id: string): Promise<void> {
  if (/^[\da-f]+$/.test(id)) await writeAtomic(join(ensureFindingsFolder(home), `${id}.dismissed`), "");
}

/** The files of every repository's latest review, without the findings that were dismissed. */
export function loadFindings(home: string): ReviewedFile[] {
  const folder = ensureFindingsFolder(home);
  const names = new Set(listEntries(folder).map(({ name }) => name));
  return [...names].flatMap((name) => {
    if (!name.endsWith(".json")) return [];
    try {
      const record = JSON.parse(readFileSync(join(folder, name), "utf8")) as {
        version: number;
        files: ReviewedFile[];
      };
      return (record.version === VERSION ? record.files : []).map((file) => ({
        ...file,
        findings: file.findings.filter(({ id }) => !names.has(`${id}.dismissed`)),
      }));
    } catch {
      // The next review replaces a damaged record.
      return [];
    }
  });
}
