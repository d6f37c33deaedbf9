import { makeVisible } from "../base/visible-text.ts";
import type { AgentSession } from "./session.ts";

const TITLE_CHARACTERS = 80;

/** Makes the start of `text`, on one line, the session's title, and returns that. */
export async function setTitle({ conversation, emit }: AgentSession, text: string): Promise<string> {
  const letters = Array.from(makeVisible(text.replace(/\s+/g, " ").trim().slice(0, 1000)) || "Untitled");
  const title =
    letters.length > TITLE_CHARACTERS
      ? `${letters.slice(0, TITLE_CHARACTERS - 1).join("")}…`
      : letters.join("");
  await conversation.append({ type: "title", title });
  emit({ sessionUpdate: "session_info_update", title });
  return title;
}
