import { messageOf } from "../../base/errors.ts";
import type { CallResult, Instructions, Part, Profile } from "../../protocol/executor.ts";
import { Conversation, newEntryId } from "../../session/conversation.ts";
import type { Entry, NestedStep } from "../../session/entries.ts";
import { textPart } from "../../session/messages.ts";
import { brief, tellInstructions } from "../briefing.ts";
import { runLoop } from "../loop.ts";
import type { Run } from "../run.ts";
import { nestUpdate } from "../updates.ts";
import { narrowLimits, type Team } from "./team.ts";

export interface Assignment {
  /** The call that the subagent's own calls are shown under. */
  callId: string;
  profile: Profile;
  paths?: string[];
  content: Part[];
  instructions?: Instructions[];
}

/** What the session's log keeps of a subagent's entry: all that the user saw of it. */
function toSteps(entry: Entry, rename: (callId: string) => string): NestedStep[] {
  if (entry.type === "assistant")
    return entry.calls.map(({ id, name }) => ({ type: "call", callId: rename(id), name }));
  return entry.type === "result"
    ? [{ type: "result", callId: rename(entry.callId), status: entry.status, view: entry.view }]
    : [];
}

/** A run with a context of its own, whose calls, approvals and cost belong to the parent's turn. */
async function createRun(
  team: Team,
  { callId, profile, paths }: Assignment,
  onRejection: () => void,
  signal: AbortSignal,
): Promise<Run> {
  const { parent } = team;
  // Two subagents may well be given the same call ids.
  const rename = (id: string) => `${callId}.${id}`;
  const writer = {
    async append(entry: Entry) {
      for (const step of toSteps(entry, rename))
        await parent.conversation.append({ type: "nested", parentCallId: callId, step });
    },
    async close() {},
  };
  return {
    ...parent,
    agentId: `${profile.name}-${newEntryId()}`,
    conversation: new Conversation({ header: parent.conversation.header, entries: [] }, writer),
    model: profile.model ? await team.openModel(profile.model) : parent.model,
    limits: () => narrowLimits(parent.limits(), profile, paths),
    loopTools: [],
    steering: parent.steering.forSubagent(),
    catchUp: undefined,
    signal,
    emit(update) {
      if (update.sessionUpdate === "tool_call" || update.sessionUpdate === "tool_call_update")
        parent.emit(nestUpdate({ ...update, toolCallId: rename(update.toolCallId) }, callId));
    },
    executor: {
      ...parent.executor,
      async call(request, ...rest) {
        const result = await parent.executor.call({ ...request, callId: rename(request.callId) }, ...rest);
        if (result.endsTurn) onRejection();
        return result;
      },
    },
  };
}

/** Takes a subagent from its task to its report. Never rejects. */
export async function runSubagent(
  team: Team,
  assignment: Assignment,
  signal: AbortSignal,
): Promise<CallResult> {
  const { profile, content, instructions } = assignment;
  const end = (status: CallResult["status"], text: string) => ({ status, content: textPart(text) });
  let rejected = false;
  try {
    const run = await createRun(team, assignment, () => (rejected = true), signal);
    await brief(run, team.description, profile);
    await tellInstructions(run, instructions ?? []);
    await run.conversation.append({ type: "user", turnId: run.turnId, prompt: [], content });

    const { failure } = await runLoop(run);
    if (rejected)
      return {
        ...end("denied", "The user rejected one of its calls, which ended its work."),
        endsTurn: true,
      };
    const report = run.conversation.last("assistant")?.text.trim() ?? "";
    if (!signal.aborted)
      return failure
        ? end("failed", `${report}\n\n[It did not finish. ${failure}]`.trim())
        : end("done", report);
  } catch (error) {
    if (!signal.aborted)
      return end("failed", `The subagent failed, perhaps after changing files. ${messageOf(error)}`);
  }
  return end("interrupted", "The subagent was stopped, perhaps after changing files.");
}
