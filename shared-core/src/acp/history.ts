import { promptText } from "../commands/turns.ts";
import type { SessionStore } from "../session/store.ts";

const MOST = { sessions: 10, prompts: 200 };

/** What the user sent in a folder's latest sessions, newest first. It comes from the logs, so it holds no secrets. */
export async function readHistory(store: SessionStore, cwd: string): Promise<string[]> {
  const prompts = new Set<string>();
  for (const { id } of await store.list({ cwd, limit: MOST.sessions })) {
    if (prompts.size >= MOST.prompts) break;
    for (const entry of (await store.read(id)).entries.toReversed()) {
      if (entry.type === "note" && entry.steer) prompts.add(promptText(entry.steer));
      else if (entry.type === "user") prompts.add(promptText(entry));
      if (entry.type === "command") prompts.add(entry.text);
    }
  }
  return [...prompts].filter(Boolean).slice(0, MOST.prompts);
}
