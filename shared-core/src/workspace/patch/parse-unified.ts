import { unquoteGitName } from "../git/unquote.ts";
import { findLine, joinAdded, patchError, readHunkLines, type FilePatch, type PatchHunk } from "./patch.ts";

const NO_FILE = "/dev/null";

/** The index of the first old line in `@@ -3,2 +3,4 @@`. Undefined for any other line. */
export function readClaimedLine(header: string): number | undefined {
  const [, start, count] = /^@@ -(\d+)(?:,(\d+))? \+\d/.exec(header) ?? [];
  return start === undefined ? undefined : Math.max(0, Number(start) - (count === "0" ? 0 : 1));
}

/** Parses a unified diff. Models miscount, so hunks end where the next begins and their counts are unused. */
export function parseUnified(lines: string[]): FilePatch[] {
  const namesFiles = (index: number) =>
    lines[index]?.startsWith("--- ") &&
    lines[index + 1]?.startsWith("+++ ") &&
    lines[index + 2]?.startsWith("@@");
  const startsFile = (line: string, index: number) => line.startsWith("diff ") || Boolean(namesFiles(index));
  const endsHunk = (line: string, index: number) =>
    /^(@@|```|Index: |\*\*\* End Patch)/.test(line) || startsFile(line, index);

  const files: FilePatch[] = [];
  const used = new Set<number>();
  let at = 0;
  while ((at = findLine(lines, at, startsFile)) < lines.length) {
    const start = at;
    if (!namesFiles(at)) at = findLine(lines, at + 1, endsHunk);
    const header = lines.slice(start, at).join("\n");
    if (/^(old mode|GIT binary|Binary files|new file mode 1[26])/m.test(header)) {
      throw patchError(start, "modes, links and binary files cannot be patched. Use a shell command.");
    }
    let names = readGitNames(header);
    if (namesFiles(at))
      names = stripPrefixes(readName(lines[at++]!.slice(4)), readName(lines[at++]!.slice(4)));
    if (!names) throw patchError(start, "follow it with the lines --- a/path, +++ b/path and @@.");

    const hunks: PatchHunk[] = [];
    while (lines[at]?.startsWith("@@")) {
      const end = findLine(lines, at + 1, endsHunk);
      hunks.push({ ...readHunkLines(lines, at + 1, end), anchors: [], claimed: readClaimedLine(lines[at]!) });
      at = end;
    }

    for (let index = start; index < at; index++) used.add(index);

    const [from, to] = names;
    if (from === NO_FILE) {
      const content = hunks.map((hunk) => joinAdded(hunk, start)).join("");
      files.push({ type: "add", path: to, content, executable: header.includes("new file mode 100755") });
    } else if (to === NO_FILE) {
      files.push({ type: "delete", path: from });
    } else if (/^copy from /m.test(header)) {
      throw patchError(start, "a patch cannot copy a file. Add the new file with its content.");
    } else if (from === to || from === `${to}.orig`) {
      files.push({ type: "update", path: to, hunks });
    } else {
      files.push({ type: "update", path: from, moveTo: to, hunks });
    }
  }
  // Applying only the part that was understood would be a silent wrong result.
  const stray = lines.findIndex((line, index) => !used.has(index) && /^(@@|\+|-(?!--?\s*$))/.test(line));
  if (files.length > 0 && stray !== -1) {
    throw patchError(
      stray,
      "it belongs to no hunk. Start each hunk line with a space, - or +, below its file's --- and +++ lines.",
    );
  }
  return files;
}

/** Git gives no `---` line for a plain rename or an empty file. */
function readGitNames(header: string): [string, string] | undefined {
  const renamed = /^rename from (.+)\nrename to (.+)/m.exec(header);
  if (renamed) return [readName(renamed[1]!), readName(renamed[2]!)];
  const quoted = /^diff --git .+ ("?b\/.+)/.exec(header)?.[1];
  const path = quoted && readName(quoted).slice(2);
  if (path && /^new file mode/m.test(header) && /^index 0+\.\.e69de29/m.test(header)) return [NO_FILE, path];
  return path && /^deleted file mode/m.test(header) ? [path, NO_FILE] : undefined;
}

/** A name without its timestamp, or without git's quoting of the bytes of unusual names. */
function readName(field: string): string {
  const quoted = /^".*"/.exec(field)?.[0];
  return quoted ? unquoteGitName(Buffer.from(quoted).toString("latin1")) : field.split("\t")[0]!.trim();
}

function stripPrefixes(from: string, to: string): [string, string] {
  const prefixed = (from === NO_FILE || from.startsWith("a/")) && (to === NO_FILE || to.startsWith("b/"));
  return prefixed ? [from.replace(/^a\//, ""), to.replace(/^b\//, "")] : [from, to];
}
