import { suggestSubagents } from "../agent/subagents/team.ts";
import type { SessionMethod, SessionParams, SessionResults } from "../protocol/extensions.ts";
import type { SessionControl } from "../commands/command.ts";
import { toChoices } from "./options.ts";
import type { SessionConfigOption } from "@agentclientprotocol/sdk";
import type { Profile } from "../protocol/executor.ts";

/** What a request can do to its session, beyond what a command can. */
export interface RequestTarget extends SessionControl {
  profiles(): Profile[];
  describe(): { configOptions: SessionConfigOption[] };
  announceChanges(): Promise<void>;
  commit(request: SessionParams<"_stemcode/commit">, signal: AbortSignal): Promise<void>;
}

async function setOption(live: RequestTarget, id: string, value: string | boolean) {
  await live.choose(toChoices(id, value, live.profiles(), live.provider()));
  return { configOptions: live.describe().configOptions };
}

/** The answers to every request but a prompt. They come at once, also while a turn runs. */
export const REQUESTS: {
  [Method in SessionMethod]: (
    live: RequestTarget,
    params: SessionParams<Method>,
    signal: AbortSignal,
  ) => Promise<SessionResults[Method]>;
} = {
  "session/set_mode": (live, { modeId }) => setOption(live, "mode", modeId).then(() => ({})),
  "session/set_config_option": (live, { configId, value }) => setOption(live, configId, value),
  "_stemcode/changes/list": async ({ session }) => ({ turns: await session.executor.listChanges({}) }),
  "_stemcode/changes/read": ({ session }, params) => session.executor.readChange(params),
  async "_stemcode/changes/decide"(live, decision) {
    const { modelNote, ...outcome } = await live.session.executor.decideChange(decision);
    if (modelNote) await live.session.conversation.append({ type: "note", text: modelNote });
    await live.announceChanges();
    return outcome;
  },
  "_stemcode/mentions": async (live, params, signal) => ({
    files: await live.session.executor.findFiles(params, signal),
    agents: suggestSubagents(live.additions().profiles, params.query),
  }),
  "_stemcode/history": async ({ store, root }) => ({
    prompts: await (await import("./history.ts")).readHistory(store, root),
  }),
  async "_stemcode/model"({ session }) {
    const { id, contextWindow } = await session.openModel();
    return { id, contextWindow };
  },
  "_stemcode/commit": (live, request, signal) => live.commit(request, signal).then(() => ({})),
};
