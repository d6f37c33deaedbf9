// What `/undo` and `/rewind` say and ask before they change a file.
import { makeVisible } from "../base/visible-text.ts";
import type { RevertOutcome } from "../protocol/executor.ts";
import type { Choice } from "../protocol/frontend.ts";
import { codeSpan } from "../protocol/markdown.ts";
import { describeGitSkip, listGitRows } from "../workspace/journal/git/turn-git.ts";
import { describeOrigin, describeSkip, isConflict, listRows } from "../workspace/journal/report.ts";
import { statusOf } from "../workspace/journal/review.ts";
import type { TurnFile } from "../workspace/journal/session-log.ts";
import type { UndoOptions, UndoPreview, UndoTarget } from "../workspace/journal/undo.ts";
import type { Services } from "./services.ts";

type Context = Pick<
  Services,
  "journal" | "exclusively" | "frontend" | "paths" | "redactor" | "shell" | "approveAll"
>;

/** What the user has said already, in the words of the command. */
export interface UndoAnswers extends UndoOptions {
  /** Asks nothing. */
  confirmed?: boolean;
}

interface Request {
  turnIds: string[];
  answers: UndoAnswers;
  /** Why these may not be the changes that the user has in mind. */
  surprises: string[];
  /** The user has already agreed to the turn's files, at an earlier try. */
  isRetry?: boolean;
  origin?: string;
  /** `undone` or `rewound`. */
  verb: string;
  /** How to confirm where nobody can be asked. */
  howToConfirm: string;
}

type Option = Choice & { answers?: UndoOptions };

const CANCEL: Option = { value: "no", label: "Cancel" };
const DAMAGED = "Part of the record of changes is damaged, so the latest changes may be missing from it.";

const paragraphs = (...texts: (string | false | undefined)[]) => texts.filter(Boolean).join("\n\n");

/** `/undo`. The answers come from `words`. */
export async function undoLatest(
  context: Context,
  { words, ...given }: UndoAnswers & { words: string[] },
  signal: AbortSignal,
): Promise<RevertOutcome> {
  const { journal, exclusively } = context;
  const finished = await exclusively(() => journal.finishInterrupted(signal));
  if (finished) return finished;
  const target = await journal.findUndoTarget();
  if (!target.turn)
    return { message: paragraphs("There is nothing to undo.", target.damaged && DAMAGED), conflicts: [] };
  // The advice after a conflict names one word, and has to be enough.
  const isAdvised = target.isRetry && given.onConflict !== undefined;
  const request: Request = {
    turnIds: [target.turn.id],
    answers: { ...given, confirmed: given.confirmed || context.approveAll },
    surprises: listSurprises(target),
    isRetry: isAdvised,
    origin: describeOrigin(target.turn),
    verb: "undone",
    howToConfirm: `Run ${codeSpan(["/undo yes", ...words].join(" "))} to go ahead.`,
  };
  return confirmAndUndo(context, request, signal);
}

/** The files' half of `/rewind`. */
export async function rewindTurns(
  context: Context,
  { turnIds, confirmed }: { turnIds: string[]; confirmed?: boolean },
  signal: AbortSignal,
): Promise<RevertOutcome> {
  const { damaged } = await context.journal.findUndoTarget();
  const request: Request = {
    turnIds,
    answers: { confirmed },
    surprises: damaged ? [DAMAGED] : [],
    verb: "rewound",
    howToConfirm: "Add `yes` to the command to go ahead.",
  };
  return confirmAndUndo(context, request, signal);
}

function listSurprises({ laterTurns, damaged }: UndoTarget): string[] {
  const [which, state] =
    laterTurns > 1
      ? [`the latest ${laterTurns} turns`, "are already undone"]
      : ["the latest turn", "is already undone"];
  const past = `This goes back past ${which}, which changed nothing that undo covers or ${state}.`;
  return [...(laterTurns > 0 ? [past] : []), ...(damaged ? [DAMAGED] : [])];
}

async function confirmAndUndo(
  context: Context,
  request: Request,
  signal: AbortSignal,
): Promise<RevertOutcome> {
  const { journal, exclusively } = context;
  const { confirmed, ...given } = request.answers;
  const jobs = await offerToStopJobs(context, request, signal);
  const decline = (message: string) => ({
    message: paragraphs(jobs.message, message),
    modelNote: jobs.modelNote,
    conflicts: [],
    declined: true,
  });
  if (jobs.refusal) return decline(jobs.refusal);
  let options = given;
  if (!confirmed && !request.isRetry) {
    const answer = await confirmLatest(context, request, signal);
    if (typeof answer === "string") return decline(answer);
    options = { ...given, ...answer };
  }
  const outcome = await exclusively(() => journal.undoTurns(request.turnIds, signal, options));
  return {
    ...outcome,
    message: paragraphs(request.origin, ...request.surprises, jobs.message, outcome.message),
    modelNote: paragraphs(jobs.modelNote, outcome.modelNote) || undefined,
  };
}

/** The chosen option, or else what to tell the user. */
async function choose(
  { frontend, redactor }: Context,
  { verb, howToConfirm }: Request,
  question: { message: string; options: Option[] },
  signal: AbortSignal,
): Promise<Option | string> {
  const options = [...question.options, CANCEL].map(({ value, label, description }) => ({
    value,
    label,
    description,
  }));
  const [value] = (await frontend.ask({ message: redactor.redact(question.message), options }, signal)) ?? [];
  if (value === undefined) return paragraphs(`Nothing was ${verb} yet.`, question.message, howToConfirm);
  return question.options.find((option) => option.value === value) ?? `Nothing was ${verb}.`;
}

/** A job that keeps running can write over what is restored, or hold a database open. */
async function offerToStopJobs(
  context: Context,
  request: Request,
  signal: AbortSignal,
): Promise<{ message?: string; modelNote?: string; refusal?: string }> {
  const running = context.shell.terminals.list().filter(({ outcome, plan }) => !outcome && plan.canWrite);
  if (running.length === 0 || request.isRetry) return {};
  if (!request.answers.confirmed) {
    const { files, blocked } = await context.journal.previewUndo(request.turnIds, request.answers);
    if (files.length + blocked.length === 0) return {};
  }
  const list = listRows(running.map(({ plan }) => codeSpan(makeVisible(plan.line.split("\n")[0] ?? ""))));
  const question = {
    message: `These are still running, and may write to the files again:\n\n${list}`,
    options: [
      { value: "stop", label: "Stop them first" },
      { value: "continue", label: "Leave them running" },
    ],
  };
  const answer = request.answers.confirmed
    ? question.options[0]!
    : await choose(context, request, question, signal);
  if (typeof answer === "string") return { refusal: answer };
  if (answer.value !== "stop") return {};
  await Promise.all(running.map((terminal) => terminal.stop()));
  return {
    message: `Stopped:\n\n${list}`,
    modelNote: `The user stopped these background terminals: ${running.map(({ id }) => id).join(", ")}.`,
  };
}

/** While a job runs, what is saved during the question joins the turn as uncertain, and has to be shown too. */
async function confirmLatest(
  context: Context,
  request: Request,
  signal: AbortSignal,
): Promise<UndoOptions | string> {
  const preview = () => context.journal.previewUndo(request.turnIds, request.answers);
  const hasJobs = context.shell.terminals.list().some(({ outcome }) => !outcome);
  for (let shown = await preview(); ;) {
    const answer = await confirm(context, request, shown, signal);
    if (typeof answer === "string" || answer.scope || !hasJobs) return answer;
    const known = new Set(shown.files.filter((file) => file.uncertain).map(({ path }) => path));
    shown = await preview();
    if (shown.files.every(({ path, uncertain }) => !uncertain || known.has(path))) return answer;
  }
}

/** The user's answers, or else what to tell them. It asks only when there is something to weigh. */
async function confirm(
  context: Context,
  request: Request,
  { files, blocked, git, commit }: UndoPreview,
  signal: AbortSignal,
): Promise<UndoOptions | string> {
  const { paths, frontend } = context;
  const { scope, onConflict, removeCommit } = request.answers;
  const uncertain = files.filter((file) => file.uncertain);
  // A scan cannot tell a command's writes from everything that the user saved meanwhile.
  const scanned = files.filter((file) => file.source === "command" && !file.uncertain);
  const edited = files.filter((file) => file.source === "edit" && !file.uncertain);
  const doubted = uncertain.length + git.done.filter((change) => change.uncertain).length;
  const isRisky = request.surprises.length + doubted + (scope ? 0 : scanned.length + git.done.length) > 0;
  const left = [...git.skipped.map(describeGitSkip), ...blocked.map((skip) => describeSkip(paths, skip))];
  const offersCommit = commit !== undefined && !removeCommit;
  // Leaving a file alone loses nothing, so a script goes ahead and is told afterwards.
  if (!isRisky && (!frontend.attended || (!offersCommit && (left.length === 0 || onConflict)))) return {};

  const section = (title: string, rows: string[]) =>
    rows.length > 0 && `${title}\n\n${listRows([...new Set(rows)])}`;
  const row = (file: TurnFile) => `${codeSpan(paths.display(file.path))} ${statusOf(file)}`;
  const message = paragraphs(
    request.origin,
    ...request.surprises,
    section("These will not be restored:", left),
    section("Commands did this in git:", listGitRows(git.done)),
    section("You or another program may have made these changes:", uncertain.map(row)),
    section(
      "These changed while a command ran. Check for anything that you saved meanwhile:",
      scanned.map(row),
    ),
    section("The agent edited these:", edited.map(row)),
    section("Then auto-commit did this:", commit ? [commit] : []),
  );
  const hasConflicts =
    !onConflict && (blocked.some(isConflict) || git.skipped.some(({ canForce }) => canForce));
  const total = files.length + git.done.length;
  const options: (Option | false)[] = [
    offersCommit && {
      value: "commit",
      label: "Undo, and remove the commit",
      description: "Anything else in it becomes uncommitted again",
      answers: { removeCommit: true },
    },
    (total > 0 || !hasConflicts) && {
      value: "yes",
      label: offersCommit
        ? "Undo, and keep the commit"
        : left.length > 0
          ? "Undo the rest"
          : "Undo everything",
      description: "/redo puts it back exactly",
    },
    doubted > 0 &&
      doubted < total && {
        value: "certain",
        label: "Undo only what is surely the agent's",
        answers: { scope: "certain" },
      },
    scanned.length + git.done.length > 0 &&
      edited.length > 0 && {
        value: "edits",
        label: "Undo only the edits",
        description: "Leaves alone what changed while a command ran",
        answers: { scope: "edits" },
      },
    ...(hasConflicts ? CONFLICT_OPTIONS : []).filter(
      ({ value }) => value !== "copy" || blocked.some(isConflict),
    ),
  ];
  const question = { message, options: options.filter((option) => option !== false) };
  const answer = await choose(context, request, question, signal);
  return typeof answer === "string" ? answer : (answer.answers ?? {});
}

const CONFLICT_OPTIONS: Option[] = [
  {
    value: "copy",
    label: "Undo, and save earlier versions beside the conflicts",
    description: "For you to merge",
    answers: { onConflict: "copy" },
  },
  {
    value: "force",
    label: "Undo, and overwrite the conflicts",
    description: "/redo brings the later changes back",
    answers: { onConflict: "overwrite" },
  },
  {
    value: "skip",
    label: "Undo, and leave the conflicts for good",
    description: "The next /undo goes to the turn before",
    answers: { onConflict: "leave" },
  },
];
