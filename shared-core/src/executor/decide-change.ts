// The buttons of a changes card. Nothing here waits for the user: a question comes back as the outcome's `choices`.
import { StemError } from "../base/errors.ts";
import type { ChangeDecision } from "../protocol/changes.ts";
import type { RevertOutcome } from "../protocol/executor.ts";
import { digest } from "../workspace/journal/storage.ts";
import { saveBeforeRevert } from "./save-typing.ts";
import {
  askAboutJobs,
  askBeforeUndo,
  DAMAGED,
  paragraphs,
  stopJobs,
  type UndoContext,
  type UndoQuestion,
} from "./undo-questions.ts";

export async function decideChange(context: UndoContext, decision: ChangeDecision): Promise<RevertOutcome> {
  const { journal, exclusively } = context;
  if (decision.decision !== "keep") await saveBeforeRevert(context, [decision.turnId], decision.path);
  return decision.decision === "undo"
    ? undoTurn(context, decision)
    : exclusively(() => journal.decide(decision));
}

function toOutcome({ message, options }: UndoQuestion, implied: Partial<ChangeDecision>): RevertOutcome {
  return {
    message: paragraphs("Nothing was undone yet.", message),
    conflicts: [],
    declined: true,
    choices: options.map(({ label, description, answers }) => ({
      label,
      description,
      ...implied,
      ...answers,
    })),
  };
}

async function undoTurn(context: UndoContext, decision: ChangeDecision): Promise<RevertOutcome> {
  const { journal, exclusively } = context;
  const { turnId, path, jobs, scope, onConflict, removeCommit } = decision;
  if (path !== undefined)
    throw new StemError("usage", 'An undo is for a whole turn. Use "revert" for a file.');
  const aboutJobs = !jobs && (await askAboutJobs(context, [turnId], {}));
  if (aboutJobs) return toOutcome(aboutJobs, {});
  const stopped = jobs === "stop" ? await stopJobs(context) : {};
  const surprises = (await journal.findUndoTarget()).damaged ? [DAMAGED] : [];
  const question = await askBeforeUndo(context, [turnId], {}, { surprises });
  const answered = question && digest(question.message).slice(0, 12);
  const options = { scope, onConflict, removeCommit, byButton: true };
  const outcome =
    question && answered !== decision.answered
      ? toOutcome(question, { jobs, answered })
      : await exclusively(() => journal.undoTurns([turnId], new AbortController().signal, options));
  return {
    ...outcome,
    message: paragraphs(stopped.message, outcome.message),
    modelNote: paragraphs(stopped.modelNote, outcome.modelNote) || undefined,
  };
}
