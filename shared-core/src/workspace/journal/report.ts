// Says what a revert did, to the user and to the model.
import type { RevertOutcome } from "../../protocol/executor.ts";
import { listNames } from "../../base/list-names.ts";
import { codeSpan } from "../../protocol/markdown.ts";
import { makeVisible } from "../../base/visible-text.ts";
import type { PathPolicy } from "../path-policy.ts";
import type { MoveResults, Skip } from "./moves.ts";
import type { Move } from "./session-log.ts";
import { isFolderChange } from "./version.ts";

const MAX_ROWS = 50;

const REASONS = {
  conflict: "it was changed since, and the two changes conflict",
  uncovered: "the journal has no copy of it (too large, unreadable, or an ignored folder)",
  tangled: "you edited the agent's lines during the turn, so what it did before that stays",
  moved: "it holds the content of a file that could not be restored",
  missing: "its copy is missing from the journal",
};

/** A Markdown list that stays readable however many rows there are. */
export function listRows(rows: string[]): string {
  const rest = rows.length - MAX_ROWS;
  return [...rows.slice(0, MAX_ROWS), ...(rest > 0 ? [`and ${rest} more`] : [])]
    .map((row) => `- ${row}`)
    .join("\n");
}

export interface Wording {
  /** Opens the message, such as `Undid the last turn.` */
  headline: string;
  /** What the user did, for the model, such as `undid your last changes`. */
  deed: string;
  notes?: string[];
}

export function reportMoves(paths: PathPolicy, all: MoveResults[], wording: Wording): RevertOutcome {
  const moved = netMoves(all.flatMap(({ done }) => done));
  const files = moved.filter(({ path, from, to }) => !isFolderChange({ path, before: from, after: to }));
  const skipped = [
    ...new Map(all.flatMap((results) => results.skipped).map((skip) => [skip.path, skip])).values(),
  ];
  const name = (path: string) => codeSpan(paths.display(path));
  const row = ({ path, to }: Move) => `${to.kind === "absent" ? "Removed" : "Restored"} ${name(path)}`;
  const explain = ({ path, reason, copy }: Skip) => {
    const why = typeof reason === "string" ? `${REASONS[reason]}.` : makeVisible(reason.error);
    return `${name(path)}: ${why}${copy ? ` The other version is in ${codeSpan(copy)}.` : ""}`;
  };
  const message = [
    moved.length > 0 ? wording.headline : "No file was changed.",
    listRows((files.length > 0 ? files : moved).map(row)),
    skipped.length > 0 && `Left alone:\n\n${listRows(skipped.map(explain))}`,
    ...(wording.notes ?? []),
  ];

  const classify = paths.classifier();
  const told = files.filter(({ path }) => !classify(path).hidden);
  const stayed = skipped.filter(({ path }) => !classify(path).hidden).map(({ path }) => name(path));
  const note = [
    `The user ${wording.deed}. Read these files again before you rely on them or edit them.`,
    listRows(told.map(row)),
    stayed.length > 0 && `Left as they were: ${listNames(stayed, MAX_ROWS)}.`,
  ];
  return {
    message: message.filter(Boolean).join("\n\n"),
    conflicts: skipped.map(({ path }) => path),
    ...(told.length > 0 && { modelNote: note.filter(Boolean).join("\n") }),
  };
}

/** One move for each path, in the order of their names. */
function netMoves(moves: Move[]): Move[] {
  const net = new Map<string, Move>();
  for (const move of moves) net.set(move.path, { ...move, from: net.get(move.path)?.from ?? move.from });
  return [...net.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
}
