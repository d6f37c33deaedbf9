import type { ChangedFile, Hunk, TurnChanges } from "../../protocol/changes.ts";
import { codeSpan, escapeMarkdown, fence } from "../../protocol/markdown.ts";
import { makeVisible } from "../../base/visible-text.ts";
import { describeOrigin, listRows } from "../../workspace/journal/report.ts";
import { isWithin, type PathPolicy } from "../../workspace/path-policy.ts";
import { unquote } from "../../protocol/parse-command.ts";
import type { WorkspaceRun } from "../define.ts";

const MAX_CHARACTERS = 100_000;

function describeFile(
  paths: PathPolicy,
  { path, status, added, removed, binary, uncertain }: ChangedFile,
): string {
  return `${codeSpan(paths.display(path))} ${status}${binary || added + removed === 0 ? "" : `, +${added} -${removed}`}${uncertain ? ", perhaps not by the agent" : ""}`;
}

export const showDiff: WorkspaceRun<"journal"> = async (argument, { journal, paths }) => {
  const [, all, name] = /^(all(?:\s+|$))?@?(.*)$/is.exec(argument) ?? [];
  const within = name ? paths.resolveEntry(unquote(name)) : undefined;
  const latest = await journal.latest();
  const turns: TurnChanges[] = all && !latest?.foreign ? await journal.list() : latest ? [latest] : [];
  const blocks: string[] = [];
  let room = MAX_CHARACTERS;

  for (const [at, turn] of turns.filter(({ undone }) => !undone).entries()) {
    const files = turn.files.filter(
      ({ path, state }) => state !== "reverted" && (!within || isWithin(within, path)),
    );
    const git = (within ? [] : (turn.git ?? [])).map((sentence) => `Git: ${escapeMarkdown(sentence)}`);
    if (files.length + git.length === 0) continue;
    const summary = [listRows(git), listRows(files.map((file) => describeFile(paths, file)))]
      .filter(Boolean)
      .join("\n");
    blocks.push(all ? `Turn ${at + 1}:\n\n${summary}` : summary);
    for (const file of files) {
      if (room <= 0) break;
      const hunks = (await journal.read(turn.turnId, file.path)).hunks.filter(
        ({ state }) => state !== "reverted",
      );
      if (hunks.length === 0) continue;
      const patch = makeVisible(formatPatch(paths.display(file.path), file, hunks));
      blocks.push(fence(patch.slice(0, room), "diff"));
      room -= patch.length;
    }
  }
  if (blocks.length === 0)
    return { message: `There are no changes to show${name ? ` in ${codeSpan(name)}` : ""}.` };
  if (room <= 0) blocks.push("The diff is cut short here. `/diff PATH` shows one file or folder.");
  return { message: [latest && describeOrigin(latest), ...blocks].filter(Boolean).join("\n\n") };
};

function formatPatch(name: string, { status }: ChangedFile, hunks: Hunk[]): string {
  const range = (start: number, lines: string[], other: string) => {
    const count = lines.filter((line) => !line.startsWith(other)).length;
    return `${count === 0 ? start - 1 : start},${count}`;
  };
  return [
    `--- ${status === "added" ? "/dev/null" : `a/${name}`}`,
    `+++ ${status === "deleted" ? "/dev/null" : `b/${name}`}`,
    ...hunks.flatMap(({ oldStart, newStart, lines }) => [
      `@@ -${range(oldStart, lines, "+")} +${range(newStart, lines, "-")} @@`,
      ...lines,
    ]),
  ].join("\n");
}
