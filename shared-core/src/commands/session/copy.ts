// The commands that start a session from this one: `/clone` and `/fork`.
import { constants, existsSync } from "node:fs";
import { cp } from "node:fs/promises";
import { shortId } from "../../protocol/agent/switch-session.ts";
import type { WorkspaceContext } from "../../executor/context.ts";
import { StemError } from "../../base/errors.ts";
import type { CommandRequest, CommandResult } from "../../protocol/executor.ts";
import { type Conversation, createConversation, pathTo } from "../../session/conversation.ts";
import type { Entry } from "../../session/entries.ts";
import { sessionFolder, workspaceFolder } from "../../workspace/journal/storage.ts";
import { type AgentCommandResult, checkoutOf, type SessionControl } from "../command.ts";
import type { AgentRun } from "../define.ts";
import { FILES_MAY_DIFFER, pickTurn, returnToComposer } from "../turns.ts";

/**
 * A new conversation that keeps the present profile and model, whatever its own history chose. A copy stays in
 * the same worktree.
 */
export async function createNext(
  control: SessionControl,
  copy?: Parameters<typeof createConversation>[2],
  worktree = copy && control.session.conversation.header.worktree,
): Promise<Conversation> {
  const { choices } = control.session.conversation;
  const next = await createConversation(control.store, checkoutOf(control), copy, worktree);
  if (Object.keys(choices).length > 0) await next.append({ type: "choices", choices });
  return next;
}

/** The copy works on the same files, so it has to be able to undo and commit what the original did to them. */
async function createCopy(
  control: SessionControl,
  entries: Entry[],
  signal: AbortSignal,
): Promise<Conversation> {
  const next = await createNext(control, { forkedFrom: control.session.conversation.id, entries });
  try {
    await control.session.executor.runCommand({ name: "clone", argument: next.id }, signal);
    return next;
  } catch (error) {
    await next.close();
    await control.store.delete(next.id);
    throw error;
  }
}

/** Gives this session's journal to the new one that the argument names. */
export async function copyJournal(
  { argument }: CommandRequest,
  { paths, sessionId }: WorkspaceContext,
): Promise<CommandResult> {
  const workspace = workspaceFolder(paths.home, paths.root);
  const [from, to] = [sessionFolder(workspace, sessionId), sessionFolder(workspace, argument)];
  if (existsSync(from) && !existsSync(to))
    await cp(from, to, { recursive: true, mode: constants.COPYFILE_FICLONE });
  return { message: "" };
}

/** A copy under the original's title could not be told from it in a list. */
export function retitle(entries: readonly Entry[], mark: string, title?: string): Entry[] {
  return entries.map((entry) =>
    entry.type === "title"
      ? { ...entry, title: `${(title ?? entry.title).replace(/ \((fork|copy)\)$/, "")} (${mark})` }
      : entry,
  );
}

export function copyWhole(control: SessionControl, mark: string, signal: AbortSignal): Promise<Conversation> {
  const original = control.session.conversation;
  if (!original.last("user")) throw new StemError("usage", "This session has no turns to copy yet.");
  return createCopy(control, retitle(original.entries, mark), signal);
}

export async function clone(control: SessionControl, signal: AbortSignal): Promise<AgentCommandResult> {
  const original = control.session.conversation;
  const next = await copyWhole(control, "copy", signal);
  return { message: `This is a copy of session \`${shortId(original.id)}\`.`, next };
}

export const fork: AgentRun = async (argument, control, signal) => {
  const { conversation: original, frontend } = control.session;
  const turn = await pickTurn(
    control.session,
    argument || undefined,
    "Fork from before which message?",
    signal,
  );
  if (!turn)
    return { message: "Nothing was forked. To choose in one go: `/fork 2`.", failed: !frontend.attended };
  const number = original.all("user").indexOf(turn) + 1;
  const entries =
    number === 1 ? [] : retitle(pathTo(original.entries, turn.parentId), "fork", original.title);
  const next = await createCopy(control, entries, signal);
  return {
    message: `Forked session \`${shortId(original.id)}\` before message ${number}. Files are as they were; \`/undo\` takes changes back.`,
    modelNote: number === 1 ? undefined : FILES_MAY_DIFFER,
    next,
    ...returnToComposer(turn),
  };
};
