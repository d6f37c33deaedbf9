import { StemError } from "../../base/errors.ts";
import { splitLines, toLineFeeds } from "../text-view.ts";
import { parseUnified, readClaimedLine } from "./parse-unified.ts";
import { findLine, joinAdded, patchError, readHunkLines, type FilePatch, type PatchHunk } from "./patch.ts";

const FILE_HEADER = /^\*\*\* (Add|Delete|Update) File:\s*(.*\S)/;
const MARKER = /^\*\*\* (Begin Patch|End Patch|End of File|Move to:)/;
const END = /^\*\*\* End Patch\s*$/;

/** Parses a patch in the `*** Begin Patch` form or a unified diff. */
export function parsePatch(patch: string): FilePatch[] {
  const lines = splitLines(toLineFeeds(patch));
  const files = lines.some((line) => FILE_HEADER.test(line)) ? parseEnvelope(lines) : parseUnified(lines);
  if (files.length > 0) return files;
  throw new StemError(
    "usage",
    "The patch names no file. Write it like this:\n*** Begin Patch\n*** Update File: path\n@@\n context\n-old line\n+new line\n*** End Patch",
  );
}

function parseEnvelope(lines: string[]): FilePatch[] {
  if (lines.findLastIndex((line) => END.test(line)) < lines.findLastIndex((line) => FILE_HEADER.test(line))) {
    throw patchError(lines.length - 1, "it may be cut short. End it with the line *** End Patch.");
  }
  const files: FilePatch[] = [];
  let end = 0;
  for (const [index, line] of lines.entries()) {
    const [, verb, path] = FILE_HEADER.exec(line) ?? [];
    const stray = index >= end ? /^([-+@]|\*\*\* )/ : /^\*\*\* /;
    if (!path && stray.test(line) && !MARKER.test(line)) {
      throw patchError(index, "each file starts with *** Update File:, *** Add File: or *** Delete File:.");
    }
    if (!path) continue;
    end = findLine(lines, index + 1, (next) => FILE_HEADER.test(next) || END.test(next));
    if (verb === "Delete") {
      files.push({ type: "delete", path });
    } else if (verb === "Add") {
      files.push({ type: "add", path, content: joinAdded(readHunkLines(lines, index + 1, end), index) });
    } else {
      const moveTo = /^\*\*\* Move to:\s*(.*\S)/.exec(lines[index + 1]!)?.[1];
      const hunks = parseHunks(lines.slice(0, end), index + (moveTo ? 2 : 1));
      if (hunks.length === 0 && !moveTo) throw patchError(index, "add the lines to change below it.");
      files.push({ type: "update", path, moveTo, hunks });
    }
  }
  return files;
}

function parseHunks(lines: string[], at: number): PatchHunk[] {
  const hunks: PatchHunk[] = [];
  const isEndOfFile = (line = "") => line.trimEnd() === "*** End of File";
  while (at < lines.length) {
    const start = findLine(lines, at, (line) => !line.startsWith("@@"));
    const end = findLine(lines, start, (line) => line.startsWith("@@") || isEndOfFile(line));
    const headers = lines.slice(at, start);
    const claimed = readClaimedLine(headers[0] ?? "");
    const anchors =
      claimed === undefined ? headers.map((line) => line.replace(/^@@|@@\s*$/g, "").trim()) : [];
    const atEnd = isEndOfFile(lines[end]);
    const body = readHunkLines(lines, start, end);
    if (body.lines.length > 0) hunks.push({ ...body, anchors: anchors.filter(Boolean), claimed, atEnd });
    at = end + (atEnd ? 1 : 0);
  }
  return hunks;
}
