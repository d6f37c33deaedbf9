import { join } from "node:path";
import { capitalize } from "../../base/words.ts";
import type { Instructions } from "../../protocol/executor.ts";
import type { PathPolicy } from "../path-policy.ts";
import { findIgnoringCase, readProjectText, type Report } from "../project-file.ts";

export const MEMORY_NAMES = [
  "architecture",
  "conventions",
  "decisions",
  "known-issues",
  "test-strategy",
] as const;
export type MemoryName = (typeof MEMORY_NAMES)[number];

const PURPOSES: Record<MemoryName, string> = {
  architecture: "The main parts, what each is for, and how they depend on each other.",
  conventions: "How code is named, laid out and reviewed here, where no linter says so.",
  decisions: "What was decided, why, and what was turned down.",
  "known-issues": "Faults and traps that are known, and the way around each.",
  "test-strategy": "How to run the tests, and what kind of test a change needs.",
};

export function createTemplate(name: MemoryName): string {
  return `# ${capitalize(name.replace("-", " "))}\n\n<!-- ${PURPOSES[name]} -->\n`;
}

/** Where a document is, or would be. */
export function locateMemory(paths: PathPolicy, name: MemoryName): string {
  const path = join(paths.root, ".stemcode", "memory", `${name}.md`);
  return findIgnoringCase(path) ?? path;
}

/** Comments are notes to the team, and a title alone says nothing: that is all a template has. */
function readContent(paths: PathPolicy, path: string, report: Report): string | undefined {
  const text = readProjectText(paths, path, report)
    ?.replace(/^<!--[^]*?(-->\n*|$(?![^]))/gm, "")
    .trim();
  return text && !/^#.*$/.test(text) ? text : undefined;
}

/** The documents that have been filled in, within `limit` characters in all. Short ones stay whole. */
export function readTeamMemory(paths: PathPolicy, limit: number, report: Report): Instructions[] {
  const documents = MEMORY_NAMES.flatMap((name) => {
    const path = locateMemory(paths, name);
    const text = readContent(paths, path, report);
    return text ? { source: paths.display(path), text } : [];
  });
  let room = limit;
  for (const [index, document] of documents.toSorted((a, b) => a.text.length - b.text.length).entries()) {
    const share = Math.floor(room / (documents.length - index));
    room -= Math.min(share, document.text.length);
    // Whole words go, since half of a secret would pass the redactor.
    if (document.text.length > share)
      document.text = `${document.text.slice(0, share).replace(/\S{1,200}$/, "")}\n[Cut short. Read the file for the rest.]`;
  }
  return documents;
}
