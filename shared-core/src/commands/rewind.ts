import type { EntryOf } from "../session/entries.ts";
import type { AgentCommandResult, Command, SessionControl } from "./command.ts";
import { defineCommands } from "./define.ts";
import { FILES_MAY_DIFFER, pickTurn, returnToComposer } from "./turns.ts";

const SCOPES = [
  { value: "both", label: "Files and conversation" },
  { value: "files", label: "Files only" },
  { value: "conversation", label: "Conversation only" },
];

export const rewindCommands: Command[] = defineCommands("Changes", "agent", {
  rewind: {
    hint: "[turn] [files|conversation|both] [yes]",
    description: "Go back to before an earlier message",
    async run(argument, control, signal) {
      const { session } = control;
      const { frontend } = session;
      const given = argument.split(/\s+/).filter(Boolean);
      const words = given.filter((word) => word.toLowerCase() !== "yes");
      const isScope = (word: string) => SCOPES.some(({ value }) => value === word.toLowerCase());
      const turn = await pickTurn(
        session,
        words.find((word) => !isScope(word)),
        "Rewind to before which message?",
        signal,
      );
      const scope =
        turn &&
        (words.find(isScope)?.toLowerCase() ??
          (await frontend.ask({ message: "Rewind what?", options: SCOPES }, signal))?.[0]);
      if (!turn || !scope)
        return {
          message: "Nothing was rewound. To choose in one go: `/rewind 2 both`.",
          failed: !frontend.attended,
        };

      return rewindTo(control, turn, { scope, confirmed: words.length < given.length }, signal);
    },
  },
});

/** Takes the files, the conversation or both back to before a message. */
export async function rewindTo(
  control: SessionControl,
  turn: EntryOf<"user">,
  { scope, ...how }: { scope: string; confirmed?: boolean; byButton?: boolean },
  signal: AbortSignal,
): Promise<AgentCommandResult & { declined?: boolean }> {
  const { conversation, executor, frontend } = control.session;
  const turns = conversation.all("user");
  const later = turns.slice(turns.indexOf(turn)).map(({ turnId }) => turnId);
  const files =
    scope === "conversation"
      ? undefined
      : await executor.undoTurns({ turnIds: later.toReversed(), ...how }, signal);
  if (files?.declined)
    return { message: files.message, modelNote: files.modelNote, failed: !frontend.attended, declined: true };
  const failed = files !== undefined && files.conflicts.length > 0;
  if (files && scope === "files") return { message: files.message, modelNote: files.modelNote, failed };

  // The profile and model are the user's present choice, not part of what was said.
  const { choices } = conversation;
  await conversation.branchFrom(turn.parentId);
  await control.choose(choices);
  const kept = !files || failed;
  return {
    message: [`The conversation is back to before message ${turns.indexOf(turn) + 1}.`, files?.message]
      .filter(Boolean)
      .join("\n\n"),
    modelNote: kept ? FILES_MAY_DIFFER : undefined,
    failed,
    replaced: true,
    ...returnToComposer(turn),
  };
}
