// The routes that start, show and delete sessions.
import { randomBytes } from "node:crypto";
import {
  chooseProvider,
  chooseToolOutput,
  Conversation,
  describeSelections,
  listAvailableCommands,
  pathTo,
  replayUpdates,
  TEAM_SERVER,
  usageUpdates,
} from "@stemcode/core/sessions";
import { StemError } from "@stemcode/core/base/errors";
import { type DisplayMeta, type SessionMeta, withMeta } from "@stemcode/core/protocol/meta";
import { readEvent } from "../read-events.ts";
import { toTraces, toTranscript } from "../history.ts";
import type { Replica } from "../replica.ts";
import { NO_ADDITIONS } from "../session-events.ts";
import { newState } from "../session-state.ts";
import type { SessionRecord } from "../store/store.ts";
import { summarize, toLogHeader } from "../summary.ts";
import { type Handlers, type HttpContext, Refusal } from "./handler.ts";

const MOST_LISTED = 200;
const READ_ONLY = {
  append: () => Promise.reject(new Error("This log is only being read.")),
  close: async () => {},
};

export function checkCloud({ cloud }: Replica, repository: string | undefined): void {
  if (cloud.unavailable) throw new StemError("refused", cloud.unavailable);
  if (repository) cloud.checkRepository(repository);
}

function readCount(http: HttpContext, name: string, usual: number): number {
  const text = http.req.query(name) ?? String(usual);
  if (/^\d{1,9}$/.test(text)) return Number(text);
  throw new StemError("usage", `${name} must be a whole number.`);
}

export function createSessionRoutes(
  replica: Replica,
): Handlers<
  | "listWorkspaces"
  | "createSession"
  | "listSessions"
  | "getSession"
  | "getTraces"
  | "getReplay"
  | "getPatch"
  | "deleteSession"
> {
  const { store, cloud, home } = replica;

  async function readConversation(record: SessionRecord): Promise<Conversation> {
    return new Conversation(
      { header: toLogHeader(record), entries: await store.readLog(record.key) },
      READ_ONLY,
    );
  }

  return {
    listWorkspaces: async ({ token }) => ({
      workspaces: token.workspaces.map((id) => ({ id })),
      user: token.user,
      cloud: { available: !cloud.unavailable, reason: cloud.unavailable },
    }),
    async createSession({ token, workspace, body: { execution = "local", repository } }) {
      if (execution === "cloud" || repository) checkCloud(replica, repository);
      const key = randomBytes(8).toString("hex");
      await store.create({
        key,
        workspace,
        user: token.user,
        state: newState(execution, repository || undefined),
      });
      return { key };
    },
    async listSessions({ http, workspace }) {
      const page = {
        offset: readCount(http, "offset", 0),
        limit: Math.min(readCount(http, "limit", 50), MOST_LISTED),
      };
      return { sessions: (await store.list({ workspace, ...page })).map(summarize) };
    },
    async getSession({ session }) {
      const { path } = await readConversation(session);
      return { ...summarize(session), transcript: toTranscript(path), traces: toTraces(path) };
    },
    getTraces: async ({ session }) => ({ traces: toTraces((await readConversation(session)).path) }),
    async getReplay({ session }) {
      const { key, state } = session;
      const conversation = await readConversation(session);
      const additions = state.additions
        ? await readEvent(store, key, state.additions, "additions")
        : NO_ADDITIONS;
      const { Provider: settings, Tools } = (await replica.configure()).settings.Application;
      const selections = { home, settings, choices: conversation.choices, profiles: additions.profiles };
      const meta = withMeta<SessionMeta>({ sessionId: key, provider: chooseProvider(selections).id });
      const toolOutput = chooseToolOutput(conversation.choices, additions.profiles, Tools.toolOutput);
      return {
        session: summarize(session),
        opened: { ...describeSelections(selections), ...meta },
        commands: listAvailableCommands(additions, TEAM_SERVER),
        updates: [
          ...pathTo(conversation.entries, state.settled.entry).flatMap(replayUpdates),
          ...usageUpdates(conversation),
          { sessionUpdate: "session_info_update", ...withMeta<DisplayMeta>({ toolOutput }) },
        ],
        lastEventId: String(state.settled.event),
      };
    },
    async getPatch({ http, session: { key } }) {
      const changes = await cloud.readChanges(key, http.req.raw.signal);
      if (!changes)
        throw new Refusal(409, "no_clone", "This session has not run in the cloud, so it has no patch.");
      // `git apply` passes over what comes before the first file.
      const notes = changes.leftOut.map((sentence) => `# Left out. ${sentence.replace(/\p{Cc}/gu, " ")}\n`);
      const patch = Buffer.concat([Buffer.from(notes.join("")), Buffer.from(changes.patch, "base64")]);
      return http.body(patch, 200, {
        "Content-Type": "text/x-diff",
        "Content-Disposition": `attachment; filename="stemcode-${key}.patch"`,
      });
    },
    async deleteSession({ session: { key } }) {
      await store.change(key, ({ record, emit }) => {
        if (record.state.queue.length > 0)
          throw new Refusal(409, "busy", "A turn is running in this session. Cancel it first.");
        emit({ type: "deleted", data: {} });
      });
      await store.delete(key);
      await cloud.remove(key);
      return {};
    },
  };
}
