// The commands that put another conversation behind the client's session.
import { constants, existsSync } from "node:fs";
import { cp } from "node:fs/promises";
import { commitChanges } from "../../agent/commit.ts";
import type { WorkspaceContext } from "../../executor/context.ts";
import { StemError } from "../../base/errors.ts";
import type { CommandRequest, CommandResult } from "../../protocol/executor.ts";
import {
  type Conversation,
  createConversation,
  openConversation,
  pathTo,
} from "../../session/conversation.ts";
import type { Entry } from "../../session/entries.ts";
import type { SessionSummary } from "../../session/store.ts";
import { sessionFolder, workspaceFolder } from "../../workspace/journal/storage.ts";
import type { AgentCommandResult, SessionControl } from "../command.ts";
import { FILES_MAY_DIFFER, pickTurn, promptText } from "../turns.ts";

const OFFERED = 200;
const PRINTED = 20;

export const shortId = (id: string): string => id.slice(0, 8);

/** Moves to a conversation that keeps the present profile and model, whatever its own history chose. */
export async function continueIn(
  control: SessionControl,
  copy?: Parameters<typeof createConversation>[2],
): Promise<Conversation> {
  const { choices } = control.session.conversation;
  const next = await createConversation(control.store, control.root, copy);
  if (Object.keys(choices).length > 0) await next.append({ type: "choices", choices });
  await control.switchTo(next);
  return next;
}

/** The copy works on the same files, so it has to be able to undo and commit what the original did to them. */
async function continueInCopy(control: SessionControl, entries: Entry[], signal: AbortSignal): Promise<void> {
  const forkedFrom = control.session.conversation.id;
  await continueIn(control, { forkedFrom, entries });
  await control.session.executor.runCommand({ name: "clone", argument: forkedFrom }, signal);
}

/** Gives a new session the journal of the one that the argument names. */
export async function inheritJournal(
  { argument }: CommandRequest,
  { paths, sessionId }: WorkspaceContext,
): Promise<CommandResult> {
  const workspace = workspaceFolder(paths.home, paths.root);
  const [from, to] = [sessionFolder(workspace, argument), sessionFolder(workspace, sessionId)];
  if (existsSync(from) && !existsSync(to))
    await cp(from, to, { recursive: true, mode: constants.COPYFILE_FICLONE });
  return { message: "" };
}

/** A copy under the original's title could not be told from it in a list. */
function retitle(entries: readonly Entry[], mark: string): Entry[] {
  return entries.map((entry) =>
    entry.type === "title"
      ? { ...entry, title: `${entry.title.replace(/ \((fork|copy)\)$/, "")} (${mark})` }
      : entry,
  );
}

export async function startNew(
  argument: string,
  control: SessionControl,
  signal: AbortSignal,
): Promise<AgentCommandResult> {
  const before = control.session.conversation;
  await commitChanges(control.session, signal);
  await continueIn(control);
  const back = before.last("user") ? ` To go back: \`/resume ${shortId(before.id)}\`` : "";
  return { message: `Started a new session.${back}`, replaced: true, draft: argument || undefined };
}

export async function clone(control: SessionControl, signal: AbortSignal): Promise<AgentCommandResult> {
  const original = control.session.conversation;
  if (!original.last("user")) throw new StemError("usage", "This session has no turns to copy yet.");
  await continueInCopy(control, retitle(original.entries, "copy"), signal);
  return { message: `This is a copy of session \`${shortId(original.id)}\`.`, replaced: true };
}

export async function fork(
  argument: string,
  control: SessionControl,
  signal: AbortSignal,
): Promise<AgentCommandResult> {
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
  const entries = number === 1 ? [] : retitle(pathTo(original.entries, turn.parentId), "fork");
  await continueInCopy(control, entries, signal);
  return {
    message: `Forked session \`${shortId(original.id)}\` before message ${number}. Files are as they were; \`/undo\` takes changes back.`,
    modelNote: number === 1 ? undefined : FILES_MAY_DIFFER,
    replaced: true,
    draft: promptText(turn),
  };
}

function describeAge(time: string): string {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 48 * 60
    ? `${Math.floor(minutes / 60)} h ago`
    : `${Math.floor(minutes / 24 / 60)} days ago`;
}

/** The id that a whole id, or the start of one, stands for. */
async function findId({ store, root }: SessionControl, named: string): Promise<string> {
  const start = named.toLowerCase();
  const header = await store.readHeader(start).catch((error: unknown) => {
    if (error instanceof StemError && error.code === "session_not_found") return undefined;
    throw error;
  });
  if (header?.cwd && header.cwd !== root) {
    throw new StemError(
      "usage",
      `That session belongs to ${header.cwd}. Continue it there with \`stemcode --session ${header.id}\`.`,
    );
  }
  if (header) return header.id;
  const all = await store.list({ cwd: root, limit: Number.MAX_SAFE_INTEGER });
  const [match, other] = all.filter(({ id }) => id.startsWith(start));
  if (match && !other) return match.id;
  throw new StemError(
    "usage",
    match
      ? `Several sessions start with "${named}". Give more of the id.`
      : `This folder has no session "${named}". \`/resume\` lists them.`,
  );
}

async function reopen(control: SessionControl, id: string, signal: AbortSignal): Promise<AgentCommandResult> {
  const { store, session } = control;
  if (id === session.conversation.id) return { message: "That is this session." };
  try {
    const conversation = await openConversation(store, id);
    await control.switchTo(conversation);
    return { message: `Resumed session \`${shortId(id)}\`.`, replaced: true };
  } catch (error) {
    if (!(error instanceof StemError && error.code === "session_locked")) throw error;
    const options = [{ value: "fork", label: "Continue in a copy of it" }];
    if (!(await session.frontend.ask({ message: error.message, options }, signal)))
      return { message: error.message, failed: true };
    await continueIn(control, { forkedFrom: id, entries: retitle((await store.read(id)).entries, "copy") });
    return { message: `This is a copy of session \`${shortId(id)}\`.`, replaced: true };
  }
}

export async function resume(
  argument: string,
  control: SessionControl,
  signal: AbortSignal,
): Promise<AgentCommandResult> {
  if (argument) return reopen(control, await findId(control, argument), signal);
  const { conversation, frontend } = control.session;
  const listed = await control.store.list({ cwd: control.root, limit: OFFERED });
  const others = listed.filter(({ id }) => id !== conversation.id);
  if (others.length === 0) return { message: "This folder has no other sessions." };
  const options = others.map(({ id, title, updatedAt }) => ({
    value: id,
    label: title,
    description: `${describeAge(updatedAt)} · ${shortId(id)}`,
  }));
  const [chosen] = (await frontend.ask({ message: "Resume which session?", options }, signal)) ?? [];
  if (chosen) return reopen(control, chosen, signal);
  if (frontend.attended) return { message: "Nothing was resumed." };
  const toRow = ({ id, title, updatedAt }: SessionSummary) =>
    `- \`${shortId(id)}\` ${title} (${describeAge(updatedAt)})`;
  return {
    message: `${others.slice(0, PRINTED).map(toRow).join("\n")}\n\nContinue one with \`/resume ID\`.`,
  };
}
