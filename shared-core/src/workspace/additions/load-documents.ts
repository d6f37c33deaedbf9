import { basename, join } from "node:path";
import { type Document, parseDocument } from "../../config/front-matter.ts";
import { readUserFile } from "../../config/read-text.ts";
import { messageOf, StemError } from "../../protocol/errors.ts";
import type { PathPolicy } from "../path-policy.ts";
import { listEntries, refusePrivateLink, type Report } from "../project-file.ts";

function walk(folder: string): string[] {
  return listEntries(folder).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.name.startsWith(".") || /^readme\.md$/i.test(entry.name)) return [];
    return entry.isDirectory() ? walk(path) : /\.md$/i.test(entry.name) ? path : [];
  });
}

/** The Markdown files in a folder and below it, READMEs aside. */
export function listMarkdown(paths: PathPolicy, folder: string, report: Report): string[] {
  try {
    refusePrivateLink(paths, folder);
    return walk(folder);
  } catch (error) {
    report(messageOf(error));
    return [];
  }
}

export const stemOf = (path: string): string => basename(path).replace(/\.md$/i, "");

/** A name as people write it, such as `Code Reviewer`, in the form that they type after `@` or `/`. */
export const toHandle = (name: string): string => name.trim().toLowerCase().replace(/\s+/g, "-");

/** Reads each file into an item. A file that is broken, or repeats a name, is reported and skipped. */
export function loadDocuments<Item extends { name: string }>(
  paths: PathPolicy,
  files: string[],
  convert: (document: Document, file: string) => Item,
  report: Report,
): Item[] {
  const loaded = new Map<string, { item: Item; file: string }>();
  for (const file of files) {
    try {
      refusePrivateLink(paths, file);
      const item = convert(parseDocument(readUserFile(file) ?? ""), file);
      const earlier = loaded.get(item.name);
      if (earlier) throw new Error(`${paths.display(earlier.file)} already has the name ${item.name}`);
      loaded.set(item.name, { item, file });
    } catch (error) {
      report(
        error instanceof StemError
          ? error.message
          : `${paths.display(file)} is skipped: ${messageOf(error)}.`,
      );
    }
  }
  return [...loaded.values()].map(({ item }) => item);
}
