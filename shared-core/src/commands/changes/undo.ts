import type { Services } from "../../executor/services.ts";
import { StemError } from "../../base/errors.ts";
import type { CommandResult, RevertOutcome } from "../../protocol/executor.ts";
import { listRows } from "../../workspace/journal/report.ts";
import type { FoundTurn } from "../../workspace/journal/review.ts";
import { describeFile, describeOrigin } from "./diff.ts";

type Scope = "yes" | "edits";

export async function undo(
  argument: string,
  services: Services,
  signal: AbortSignal,
): Promise<CommandResult> {
  const { journal, exclusively } = services;
  const given = argument.toLowerCase();
  if (given !== "" && given !== "yes" && given !== "edits") {
    throw new StemError(
      "usage",
      "Use /undo, /undo yes (without asking) or /undo edits (not what commands changed).",
    );
  }
  const finished = await exclusively(() => journal.finishInterrupted(signal));
  if (finished) return toResult(finished);
  const turn = await journal.latest();
  if (!turn) return { message: "There is nothing to undo." };
  const scope = given || (await confirm(turn, services, signal));
  if (typeof scope !== "string") return scope;
  const outcome = await exclusively(() =>
    journal.undoTurns([turn.turnId], signal, { editsOnly: scope === "edits" }),
  );
  return toResult(outcome, describeOrigin(turn));
}

export async function redo(
  argument: string,
  services: Services,
  signal: AbortSignal,
): Promise<CommandResult> {
  if (argument) throw new StemError("usage", "/redo takes no argument.");
  const outcome = await services.exclusively(() => services.journal.redo(signal));
  return outcome ? toResult(outcome) : { message: "There is nothing to redo." };
}

/** A scan cannot tell a command's writes from what the user saved meanwhile, so the user has to. */
async function confirm(
  turn: FoundTurn,
  { frontend, paths, redactor, approveAll }: Services,
  signal: AbortSignal,
): Promise<Scope | CommandResult> {
  const open = turn.files.filter(({ state }) => state !== "reverted");
  const scanned = open.filter(({ source }) => source === "command");
  if (scanned.length === 0 || approveAll) return "yes";
  const hasEdits = scanned.length < open.length;
  const list = [
    describeOrigin(turn),
    "These changed while a command ran. Anything that you saved meanwhile is among them:",
    listRows(scanned.map((file) => describeFile(paths, file))),
  ]
    .filter(Boolean)
    .join("\n\n");
  const options = [
    { value: "yes", label: "Undo everything", description: "/redo puts it back exactly" },
    ...(hasEdits
      ? [{ value: "edits", label: "Undo only the edits", description: "Leaves these files alone" }]
      : []),
    { value: "no", label: "Cancel" },
  ];
  const [answer] = (await frontend.ask({ message: redactor.redact(list), options }, signal)) ?? [];
  if (answer === "yes" || answer === "edits") return answer;
  if (answer) return { message: "Nothing was undone." };
  const ways = `Run \`/undo yes\` to undo the whole turn${hasEdits ? ", or `/undo edits` to leave these alone" : ""}.`;
  return { message: `Nothing was undone yet. ${list}\n\n${ways}`, failed: !frontend.attended };
}

/** A script has to be able to tell that some files are not as it asked. */
function toResult({ message, modelNote, conflicts }: RevertOutcome, origin?: string): CommandResult {
  return { message: origin ? `${origin}\n\n${message}` : message, modelNote, failed: conflicts.length > 0 };
}
