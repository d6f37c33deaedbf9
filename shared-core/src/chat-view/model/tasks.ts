import type { HostMessage } from "../../protocol/host.ts";
import apply from "../prompts/task-apply.md";
import explain from "../prompts/task-explain.md";
import fix from "../prompts/task-fix.md";
import reviewDiff from "../prompts/task-review-diff.md";
import review from "../prompts/task-review.md";
import type { PendingForm } from "../../client/user-requests.ts";
import type { Chat } from "./chat.ts";
import { attachExcerpt } from "./excerpt.ts";
import { fieldsOf } from "./fields.ts";

const PROMPTS = { apply, explain, fix, review, reviewDiff };

/** Carries out an editor command. */
export function runTask(chat: Chat, { task, excerpt, detail }: HostMessage & { type: "task" }): void {
  const attachments = excerpt ? [attachExcerpt(excerpt)] : [];
  const [request] = chat.requests;
  if (task === "attach" || task === "plan") {
    chat.outbox.addToDraft({ text: "", attachments });
    if (task === "plan") chooseProfile(chat, "plan");
  } else if (task === "apply" && request) {
    // The command consents to a proposed edit or plan. Any other request is only brought into view.
    if (request.type === "approval" && request.call.kind === "edit") request.choose("once");
    if (request.type === "form" && offersBuild(request)) request.submit({ answer: "build" });
    chat.showConversation();
    chat.changed();
  } else {
    const text = `${PROMPTS[task].trim()}\n${detail ?? ""}`;
    chat.outbox.send({ text, attachments, mode: task === "apply" || task === "fix" ? "build" : undefined });
  }
}

/** Whether this is the agent's question after a plan, whose choices are the two profiles. */
function offersBuild({ schema }: PendingForm): boolean {
  const [field, other] = fieldsOf(schema);
  return !other && field?.options?.map((option) => option.const).join() === "plan,build";
}

/** Switches now if it can, and otherwise when the draft is sent. */
function chooseProfile(chat: Chat, mode: string): void {
  if (chat.phase.type === "ready" && !chat.outbox.busy) void chat.session?.configure("mode", mode);
  else chat.outbox.edit({ ...chat.outbox.draft, mode });
  chat.wake();
}
