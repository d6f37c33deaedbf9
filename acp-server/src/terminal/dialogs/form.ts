import type { PendingForm } from "@stemcode/core/client/user-requests";
import { fromForm } from "@stemcode/core/protocol/forms";
import type { Dialogs } from "./dialogs.ts";
import { ask } from "./questions.ts";

/** Answers one of the core's forms with a picker or a line of text. */
export async function fillForm(dialogs: Dialogs, form: PendingForm): Promise<void> {
  const question = fromForm(form);
  const answer = await ask(dialogs, question, { signal: form.signal, fromAgent: true });
  if (!answer) return form.cancel();
  const { chosen, typed } = answer;
  if (!question.options) return form.submit({ answer: typed ?? "" });
  const picked = question.multiple ? chosen : chosen[0];
  form.submit({ ...(picked !== undefined && { answer: picked }), ...(typed && { other: typed }) });
}
