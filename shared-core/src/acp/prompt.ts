import type { ContentBlock, PromptRequest, PromptResponse } from "@agentclientprotocol/sdk";
import { randomUUID } from "node:crypto";
import { runTurn } from "../agent/turn.ts";
import { chunkUpdate, progressUpdate } from "../agent/updates.ts";
import type { AgentCommandResult } from "../commands/command.ts";
import { parseCommand } from "../protocol/parse-command.ts";
import { StemError } from "../base/errors.ts";
import type { CommandRequest, CommandResult } from "../protocol/executor.ts";
import { metaOf, type PromptMeta, type PromptRequestMeta, withMeta } from "../protocol/meta.ts";
import { USER_COMMAND } from "../protocol/transcript-items.ts";
import { makeVisible } from "../base/visible-text.ts";
import { newEntryId } from "../session/conversation.ts";
import type { LiveSession } from "./live-session.ts";

/** A `!command` that takes a while shows as a call with its latest output, until the answer has all of it. */
async function runInWorkspace(
  live: LiveSession,
  request: CommandRequest,
  signal: AbortSignal,
): Promise<CommandResult> {
  const { executor, emit } = live.session;
  const toolCallId = `command_${newEntryId()}`;
  let shown = false;
  let status: "completed" | "failed" = "failed";
  try {
    const result = await executor.runCommand(request, signal, (progress) => {
      if (!shown) {
        const title = makeVisible(live.redact(request.argument));
        emit({
          sessionUpdate: "tool_call",
          toolCallId,
          name: USER_COMMAND,
          title,
          kind: "execute",
          status: "in_progress",
        });
      }
      shown = true;
      emit(progressUpdate(toolCallId, progress));
    });
    if (!result.failed) status = "completed";
    return result;
  } finally {
    if (shown) emit({ sessionUpdate: "tool_call_update", toolCallId, status, content: [] });
  }
}

async function runCommand(
  live: LiveSession,
  request: CommandRequest,
  signal: AbortSignal,
): Promise<AgentCommandResult> {
  try {
    const { findCommand } = await import("../commands/catalogue.ts");
    const command = findCommand(request.name, live.additions(), live.hosted);
    if (command.side === "agent") return await command.run(request.argument, live, signal);
    return await runInWorkspace(live, { ...request, name: command.name }, signal);
  } catch (error) {
    // A mistyped command is part of the conversation, not a fault of the connection.
    if (error instanceof StemError && (error.code === "usage" || error.code === "refused"))
      return { message: error.message, failed: true };
    throw error;
  }
}

async function answerCommand(
  live: LiveSession,
  turnId: string,
  text: string,
  result: AgentCommandResult,
): Promise<PromptResponse> {
  const { conversation, emit } = live.session;
  const message = makeVisible(live.redact(result.message));
  const id = newEntryId();
  if (result.modelNote) await conversation.append({ type: "note", text: result.modelNote });
  await conversation.append({ type: "command", turnId, text: live.redact(text), message }, id);
  emit(chunkUpdate(id, { type: "text", text: message }));
  const meta: PromptMeta = {
    type: "command",
    turnId,
    failure: result.failed ? message : undefined,
    load: result.replaced ? conversation.id : undefined,
    draft: result.draft,
    provider: live.provider().id,
  };
  return { stopReason: "end_turn", ...withMeta(meta) };
}

async function answerTurn(
  live: LiveSession,
  turnId: string,
  prompt: ContentBlock[],
  signal: AbortSignal,
): Promise<PromptResponse> {
  const { stopReason, failure, rejected, metrics } = await runTurn(
    live.session,
    turnId,
    prompt,
    (profile) => live.choose({ profile }),
    signal,
  );
  // A plain client would otherwise show a turn that just stops.
  if (failure && !metaOf(live.channel.capabilities))
    live.session.frontend.notify({ severity: "error", title: failure });
  return { stopReason, ...withMeta<PromptMeta>({ type: "turn", turnId, failure, rejected, metrics }) };
}

function chooseTurnId(live: LiveSession, request: PromptRequest): string {
  const wanted: unknown = metaOf<PromptRequestMeta>(request)?.turnId;
  const usable = typeof wanted === "string" && /^[\w-]{1,64}$/.test(wanted);
  const isUsed = () =>
    live.session.conversation.entries.some((entry) => "turnId" in entry && entry.turnId === wanted);
  return usable && (live.hosted || !isUsed()) ? wanted : randomUUID();
}

const CUT_COMMAND: AgentCommandResult = {
  message: "Not run: a mention cannot be part of a shell command. Type the file's path instead.",
  failed: true,
};

/** Editors such as Zed split the text at a mention, and the start of a command line is another command. */
function hasInlineMention(text: string, rest: ContentBlock[]): boolean {
  return (
    rest.length > 0 &&
    (text.endsWith(" ") || rest.some((block) => block.type === "text" && block.text.trim()))
  );
}

/** Answers a prompt: a slash command, a `!command`, or a turn of the agent. */
export async function answerPrompt(
  live: LiveSession,
  request: PromptRequest,
  signal: AbortSignal,
): Promise<PromptResponse> {
  const turnId = chooseTurnId(live, request);
  const [first, ...attached] = request.prompt;
  if (request.prompt.every((block) => block.type === "text" && !block.text.trim())) {
    throw new StemError("usage", "The prompt is empty. Say what you want done.");
  }
  const text = first?.type === "text" ? first.text : "";
  const command = parseCommand(text);
  try {
    // Edits to the settings, and a provider set up elsewhere, take hold without a restart.
    await live.reload();
    if (!command) return await answerTurn(live, turnId, request.prompt, signal);
    const isCut = command.name.startsWith("!") && hasInlineMention(text, attached);
    const result = isCut ? CUT_COMMAND : await runCommand(live, command, signal);
    if (result.prompt === undefined) return await answerCommand(live, turnId, text, result);
    return await answerTurn(live, turnId, [{ type: "text", text: result.prompt }, ...attached], signal);
  } catch (error) {
    if (signal.aborted)
      return {
        stopReason: "cancelled",
        ...withMeta<PromptMeta>({ type: command ? "command" : "turn", turnId }),
      };
    // A provider's error can quote the key that it refused.
    throw error instanceof StemError ? new StemError(error.code, live.redact(error.message)) : error;
  } finally {
    await live.announceChanges();
  }
}
