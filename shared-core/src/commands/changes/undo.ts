import { StemError } from "../../base/errors.ts";
import type { WorkspaceContext } from "../../executor/context.ts";
import { saveBeforeRevert } from "../../executor/save-typing.ts";
import { type UndoAnswers, undoLatest } from "../../executor/undo-dialogue.ts";
import type { CommandResult, RevertOutcome } from "../../protocol/executor.ts";
import type { WorkspaceRun } from "../define.ts";

const WORDS = new Map<string, UndoAnswers>([
  ["yes", { confirmed: true }],
  ["edits", { scope: "edits" }],
  ["certain", { scope: "certain" }],
  ["commit", { removeCommit: true }],
  ["force", { onConflict: "overwrite" }],
  ["copy", { onConflict: "copy" }],
  ["skip", { onConflict: "leave" }],
]);

const USAGE =
  "Use /undo, /undo yes (without asking), /undo edits (not what commands changed) or /undo certain (not what " +
  "someone else may have changed). For files in conflict, add one of force, copy and skip. Add commit to remove the turn's auto-commit too.";

export const undo: WorkspaceRun<"journal" | "exclusively" | "shell" | "approveAll"> = async (
  argument,
  services,
  signal,
) => {
  const answers: UndoAnswers = {};
  const words = argument.toLowerCase().split(/\s+/).filter(Boolean);
  for (const word of words) {
    const answer = WORDS.get(word);
    if (!answer || Object.keys(answer).some((key) => key in answers)) throw new StemError("usage", USAGE);
    Object.assign(answers, answer);
  }
  return toResult(await undoLatest(services, { ...answers, words }, signal), services);
};

export const redo: WorkspaceRun<"exclusively" | "journal"> = async (argument, services, signal) => {
  if (argument) throw new StemError("usage", "/redo takes no argument.");
  await saveBeforeRevert(services);
  const outcome = await services.exclusively(() => services.journal.redo(signal));
  return outcome ? toResult(outcome, services) : { message: "There is nothing to redo." };
};

/** A script has to be able to tell that some files are not as it asked. */
function toResult(outcome: RevertOutcome, { frontend }: WorkspaceContext): CommandResult {
  const { message, modelNote, conflicts, declined } = outcome;
  return { message, modelNote, failed: declined ? !frontend.attended : conflicts.length > 0 };
}
