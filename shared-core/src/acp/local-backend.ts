import { RequestError } from "@agentclientprotocol/sdk";
import { existsSync } from "node:fs";
import { findProfile, listProfiles } from "../agent/profiles.ts";
import { codeOf, StemError } from "../base/errors.ts";
import { OWN_MACHINE } from "../commands/host.ts";
import { deleteSessionAnswers } from "../config/answers-file.ts";
import type { OpenRequest, SessionBackend } from "../protocol/agent/backend.ts";
import type { Frontend } from "../protocol/frontend.ts";
import { type ErrorData, type FoundMeta, metaOf, withMeta } from "../protocol/meta.ts";
import { type Conversation, createConversation, openConversation } from "../session/conversation.ts";
import { reportEditorSave } from "../workspace/journal/editor-saves.ts";
import type { Control } from "./control.ts";
import { type LiveSession, openLiveSession } from "./live-session.ts";
import { readOpenParams, resolveFolder } from "./open-params.ts";
import { toChoices } from "./options.ts";
import type { AgentOptions } from "./wiring.ts";
import { openLocalWorkplace } from "./workplace.ts";

/** Flags beat what a resumed session chose earlier. */
async function applyFlags(
  control: Control,
  { profile, model, thinking }: AgentOptions["flags"],
): Promise<void> {
  const { conversation } = control.session;
  const earlier = conversation.choices;
  const { profiles, problems } = control.additions();
  const choices = {
    ...(profile && { profile: findProfile(listProfiles(profiles), profile, problems).name }),
    ...(model && earlier.model && toChoices("model", model, [], control.provider())),
    ...(thinking && earlier.thinking && toChoices("thinking", thinking, [], control.provider())),
  };
  if (Object.keys(choices).length > 0) await conversation.append({ type: "choices", choices });
}

/** `/new` keeps the mode, as it keeps the profile and the model. */
async function carryMode({ session: from }: Control, { session: to }: Control): Promise<void> {
  const mode = from.permissions?.mode();
  if (mode && mode !== to.permissions?.mode()) await to.permissions?.setMode(mode);
}

/** Sessions that run in this process, and are stored in `options.store`. */
export function createLocalBackend(options: AgentOptions): SessionBackend<LiveSession> {
  const { store, home, env, flags } = options;
  const copying = () => import("../commands/session/copy.ts");

  async function openLog(
    { id, fork, previous, worktree }: OpenRequest<LiveSession>,
    root: string,
  ): Promise<Conversation> {
    if (id === undefined && worktree) {
      const { chooseWorktree } = await import("../worktree/create.ts");
      return createConversation(store, root, undefined, await chooseWorktree(home, root, worktree.name));
    }
    if (id === undefined)
      return previous ? (await copying()).createNext(previous.control) : createConversation(store, root);
    const cwd = previous && (await store.readHeader(id)).cwd;
    if (cwd && cwd !== root)
      throw new StemError(
        "usage",
        `That session belongs to ${cwd}. Continue it there with \`stemcode --session ${id}\`.`,
      );
    return openConversation(store, id).catch(async (error: unknown) => {
      if (codeOf(error) !== "session_locked" || !fork) throw error;
      const held = await store.read(id);
      const entries = (await copying()).retitle(held.entries, "copy");
      return createConversation(store, root, { forkedFrom: id, entries }, held.header.worktree);
    });
  }

  return {
    onUsersMachine: true,
    async open(request) {
      const { id, params, opener, previous } = request;
      const setup = readOpenParams(params);
      const conversation = await openLog(request, setup.root);
      const openWorkplace = (frontend: Frontend) =>
        openLocalWorkplace(
          {
            ...setup,
            home,
            env,
            flags,
            frontend,
            sessionId: conversation.id,
            copiedFrom: conversation.header.forkedFrom,
          },
          conversation.header.worktree,
        );
      let live: LiveSession | undefined;
      try {
        live = await openLiveSession(
          { ...options, host: OWN_MACHINE, params, root: setup.root, conversation, openWorkplace },
          opener,
        );
        if (previous && id === undefined) await carryMode(previous.control, live.control);
        if (previous) return live;
        await applyFlags(live.control, flags);
        // Editors show their sign-in buttons only on this error. Our own views run onboarding inside the session.
        const { capabilities } = opener;
        if (
          id === undefined &&
          !live.control.provider().id &&
          capabilities.auth?.terminal &&
          !metaOf(capabilities)
        )
          throw RequestError.authRequired(
            { code: "no_provider" } satisfies ErrorData,
            "choose a model provider first",
          );
        return live;
      } catch (error) {
        await (live ?? conversation).close();
        if (id === undefined) await store.delete(conversation.id);
        throw error;
      }
    },
    async list({ cwd, ...page }, signal) {
      const found = await store.list(
        { ...page, cwd: cwd && existsSync(cwd) ? resolveFolder(cwd) : cwd },
        signal,
      );
      return found.map(({ id, excerpt, ...summary }) => ({
        sessionId: id,
        ...summary,
        ...(excerpt && withMeta<FoundMeta>({ excerpt })),
      }));
    },
    noteSaved: reportEditorSave,
    async delete(id) {
      await store.delete(id);
      await deleteSessionAnswers(home, id);
      await (await import("../workspace/journal/journal.ts")).deleteJournal(home, id);
    },
  };
}
