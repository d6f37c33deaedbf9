import type { CreateElicitationRequest, CreateElicitationResponse } from "@agentclientprotocol/sdk";
import { fromForm } from "@stemcode/core/protocol/client/forms";
import type { Dialogs } from "./dialogs.ts";
import { ask } from "./questions.ts";

/** Answers one of the core's forms with a picker or a line of text. */
export async function fillForm(
  dialogs: Dialogs,
  request: CreateElicitationRequest,
  signal: AbortSignal,
): Promise<CreateElicitationResponse> {
  const question = fromForm(request);
  const answer = await ask(dialogs, question, { signal, unasked: true });
  if (!answer) return { action: "cancel" };
  const { chosen, typed } = answer;
  if (!question.options) return { action: "accept", content: { answer: typed ?? "" } };
  const picked = question.multiple ? chosen : chosen[0];
  return {
    action: "accept",
    content: { ...(picked !== undefined && { answer: picked }), ...(typed && { other: typed }) },
  };
}
