// Takes the content of secret and hidden files out of diffs and search results, whichever program printed them.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { CommandPlan } from "../../shell/command-plan.ts";
import { findRepository } from "../../workspace/git/repository.ts";
import { unquoteGitName } from "../../workspace/git/unquote.ts";
import type { PathPolicy } from "../../workspace/path-policy.ts";

const NOTE = "[not shown: this file is secret or hidden]";
/** What can stand before each line of a diff: a line number, or the graph of `git log --graph`. */
const HEADER =
  /^( *\d+[\t:]|[|\\/ ]*)diff (?:--git|--cc|--combined|-[a-zA-Z]+)(?: -\S+)* ([^\r]{1,2000})\r?$/;
const CONTENT_START = /^(@@|GIT binary patch)/;
const AFTER_A_DIFF = /^([*|\\/ ]*commit [\da-f]{7}|[\da-f]{7,40} |From [\da-f]{40}|\[exit code|`{3,}$)/i;
const ABOUT_THE_FILE = /^(index|new|old|deleted|(dis)?similarity|rename|copy|mode|Binary|---|\+\+\+) /;

const unquote = (name: string) => unquoteGitName(Buffer.from(name).toString("latin1"));

/** Each way to read the names in a diff's header, since they can hold spaces and may lack git's `a/` and `b/`. */
function listNames(header: string): string[] {
  const halves = [...header.matchAll(/ /g)].map(({ index }) => [
    header.slice(0, index),
    header.slice(index + 1),
  ]);
  const likely =
    halves.find(([a = "", b = ""]) => a.slice(3) === b.slice(3) || /^"?b\//.test(b)) ?? halves[0];
  return (likely ?? [header]).map((name) => unquote(name).replace(/^[abciwo12]\//, ""));
}

function createCheck(paths: PathPolicy, secretsToo: boolean): (path: string) => boolean {
  const classify = paths.classifier();
  return (path) => {
    const { hidden, secret } = classify(path);
    return hidden || (secret && secretsToo);
  };
}

/** Keeps each diff's header, so that the model still learns that the file changed. */
export function withholdDiffs(text: string, paths: PathPolicy, secretsToo: boolean): string {
  if (!text.includes("diff -")) return text;
  const isWithheld = createCheck(paths, secretsToo);
  const tops = paths.roots.map((root) => findRepository(root)?.top ?? root);
  const isWordDiff = /^(?![ +-]).*(\{\+.*\+\}|\[-.*-\])/m.test(text);
  const kept: string[] = [];
  let section: { margin: RegExp; inContent: boolean; marked: boolean } | undefined;
  for (const line of text.split("\n")) {
    const [, margin = "", header] = HEADER.exec(line) ?? [];
    if (header !== undefined) {
      const withheld = listNames(header).some((name) => tops.some((top) => isWithheld(resolve(top, name))));
      const pattern = /\d/.test(margin) ? /^ *\d+[\t:]/ : new RegExp(`^[|\\\\/ ]{${margin.length}}`);
      section = withheld ? { margin: pattern, inContent: false, marked: !isWordDiff } : undefined;
    } else if (section) {
      const rest = line.replace(section.margin, "");
      if (!section.inContent && CONTENT_START.test(rest)) {
        section.inContent = true;
        section.marked &&= rest.startsWith("@@");
        kept.push(NOTE);
        continue;
      }
      // A word diff and a binary patch have no mark before their lines, so they go on until the next commit.
      const isContent = section.marked ? /^[ +\\@-]|^\r?$/.test(rest) : !AFTER_A_DIFF.test(line);
      if (section.inContent && isContent) continue;
      if (section.inContent || !ABOUT_THE_FILE.test(rest)) section = undefined;
    }
    kept.push(line);
  }
  return kept.join("\n");
}

/** For the output of a command that runs `grep` or its kin, whose lines are `NAME:TEXT` or `REVISION:NAME:TEXT`. */
export function withholdMatches(
  text: string,
  plan: CommandPlan,
  paths: PathPolicy,
  secretsToo: boolean,
): string {
  if (!/\b([ef]?grep|rg|ag|ack)\b/.test(plan.line)) return text;
  // After `cd` or `git -C`, names are relative to another folder.
  const listed = plan.parts.flatMap(({ uses }) =>
    uses.flatMap(({ path, access }) => (access === "list" ? path : [])),
  );
  const folders = [...new Set([plan.cwd, ...listed.slice(0, 5)])];
  const isWithheld = createCheck(paths, secretsToo);
  const told = new Set<string>();
  function findName(line: string): string | undefined {
    // Lines of context have `-` after the name.
    const ends = [...line.slice(0, 300).matchAll(/[:-]/g)].slice(0, 12).map(({ index }) => index);
    const starts = [0, line.indexOf(":") + 1];
    const names = starts.flatMap((start) =>
      ends.flatMap((end) => (end > start ? line.slice(start, end) : [])),
    );
    const locate = (name: string) => folders.map((folder) => resolve(folder, unquote(name)));
    // A file that git searched in a commit may be gone from the disk.
    const isInCommit = (name: string) =>
      plan.git !== "none" && line.startsWith(`:${name}:`, line.indexOf(":"));
    const found = names.find((name) =>
      locate(name).some((path) => (isInCommit(name) || existsSync(path)) && isWithheld(path)),
    );
    // A line can also be just a name, such as `.env-prod`.
    return found !== undefined && !locate(line).some(existsSync) ? found : undefined;
  }
  return text
    .split("\n")
    .flatMap((line) => {
      const name = findName(line);
      if (name === undefined) return line;
      return told.has(name) || !told.add(name) ? [] : `${name}: ${NOTE}`;
    })
    .join("\n");
}
