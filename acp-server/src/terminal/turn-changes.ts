import { relative } from "node:path";
import { countOf } from "@stemcode/core/chat-view/text/format";
import type { TurnChanges } from "@stemcode/core/protocol/changes";
import type { Notice } from "@stemcode/core/protocol/frontend";
import { listNames } from "@stemcode/core/base/list-names";

const MARKS = { added: " (new)", deleted: " (deleted)", modified: "" };

/** An edit shows its own diff, but nothing else would tell what the turn's commands did to the files. */
export function describeChanges(turn: TurnChanges | undefined, root: string): Notice | undefined {
  const files = turn?.files.filter(({ source }) => source === "command") ?? [];
  if (files.length === 0) return undefined;
  const names = files.map(({ path, status }) => relative(root, path) + MARKS[status]);
  return {
    severity: "info",
    title: `${countOf(files.length, "file")} changed while commands ran: ${listNames(names)}`,
    description: "/diff shows the turn's changes, and /undo takes them back.",
  };
}
