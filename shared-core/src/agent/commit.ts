import { readPrompt } from "../system/assets.ts";
import { textPart } from "../session/messages.ts";
import type { AgentSession } from "./session.ts";

const FALLBACK_MESSAGE = "chore: apply StemCode changes";
const MESSAGE_DEADLINE_MS = 5_000;

async function writeMessage(session: AgentSession, diff: string, signal: AbortSignal): Promise<string> {
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), MESSAGE_DEADLINE_MS);
  try {
    const task = session.conversation.last("title")?.title ?? "";
    const content = textPart(`Task: ${task}\n\n${diff}`);
    const request = {
      system: readPrompt("commit-message"),
      tools: [],
      messages: [{ role: "user" as const, content }],
    };
    const reply = await (
      await session.openModel()
    ).generate(request, () => {}, AbortSignal.any([signal, deadline.signal]));
    const message = reply.text
      .replace(/^```.*$/gm, "")
      .replace(/[\0-\x08\x0b-\x1f\x7f]/g, "")
      .trim();
    return reply.finish === "stop" && message ? message : FALLBACK_MESSAGE;
  } catch {
    return FALLBACK_MESSAGE;
  } finally {
    clearTimeout(timer);
  }
}

/** Commits the agent's changes if auto-commit applies, and tells the user how it went. */
export async function commitChanges(session: AgentSession, signal: AbortSignal): Promise<void> {
  const plan = await session.executor.planCommit({}, signal);
  if (plan.type === "nothing") return;
  const title =
    plan.type === "skip"
      ? plan.reason
      : await session.executor.commit({ message: await writeMessage(session, plan.diff, signal) }, signal);
  session.frontend.notify({ severity: "info", title });
}
