import { suggestSubagents } from "../agent/subagents/team.ts";
import type { SessionMethod, SessionParams, SessionResults } from "../protocol/extensions.ts";
import type { Control } from "./control.ts";

/** The answers to every request but a prompt. They come at once, also while a turn runs. */
export const REQUESTS: {
  [Method in SessionMethod]: (
    control: Control,
    params: SessionParams<Method>,
    signal: AbortSignal,
  ) => Promise<SessionResults[Method]>;
} = {
  "session/set_mode": (control, { modeId }) => control.setOption("mode", modeId).then(() => ({})),
  "session/set_config_option": (control, { configId, value }) =>
    control.setOption(configId, value).then(() => ({ configOptions: control.describe().configOptions })),
  "_stemcode/changes/list": async ({ session }) => ({ turns: await session.executor.listChanges({}) }),
  "_stemcode/changes/read": ({ session }, params) => session.executor.readChange(params),
  async "_stemcode/changes/decide"(control, decision) {
    const { modelNote, ...outcome } = await control.session.executor.decideChange(decision);
    if (modelNote) await control.session.conversation.append({ type: "note", text: modelNote });
    await control.announceChanges();
    return outcome;
  },
  "_stemcode/mentions": async (control, params, signal) => ({
    files: await control.session.executor.findFiles(params, signal),
    agents: suggestSubagents(control.additions().profiles, params.query),
  }),
  "_stemcode/history": async ({ store, root }) => ({
    prompts: await (await import("./history.ts")).readHistory(store, root),
  }),
  async "_stemcode/model"({ session }) {
    const { id, contextWindow } = await session.openModel();
    return { id, contextWindow };
  },
  "_stemcode/commit": (control, request, signal) => control.commit(request, signal).then(() => ({})),
};
