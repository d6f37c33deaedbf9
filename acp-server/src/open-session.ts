import type { ClientContext, LoadSessionRequest, NewSessionResponse } from "@agentclientprotocol/sdk";
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { resolveFolder } from "@stemcode/core/acp/sessions";
import { StemError } from "@stemcode/core/base/errors";
import { type LoadMeta, metaOf, type SessionMeta, withMeta } from "@stemcode/core/protocol/meta";
import type { SessionStore } from "@stemcode/core/session/store";
import type { Arguments } from "./arguments.ts";

export interface OpenOptions {
  /** Whether to replay the transcript of a resumed session. */
  replay: boolean;
  /** Asked when another process holds the session. */
  offerFork(reason: string): Promise<boolean>;
}

export const resumeCommand = (id: string): string => `stemcode --session ${id}`;

/** Opens the session that `--session`, `--continue` and `--cwd` name, or a new one. */
export async function openSession(
  agent: ClientContext,
  store: SessionStore,
  args: Arguments,
  options: OpenOptions,
): Promise<NewSessionResponse & { root: string }> {
  // A session belongs to its own folder, wherever its resume command is pasted.
  const own = args.session === undefined ? undefined : (await store.readHeader(args.session)).cwd;
  if (own && !args.cwd && !existsSync(own))
    throw new StemError("usage", `That session's folder, ${own}, is gone. Say where to continue with --cwd.`);
  const root = resolveFolder(resolve(args.cwd ?? (own || ".")));
  const sessionId = args.continue ? (await store.list({ cwd: root, limit: 1 }))[0]?.id : args.session;
  if (sessionId === undefined) {
    if (args.continue)
      throw new StemError(
        "session_not_found",
        `There is no earlier session in ${root}. Run without --continue to start one.`,
      );
    return { ...(await agent.request("session/new", { cwd: root, mcpServers: [] })), root };
  }
  const resume = (fork: boolean) => {
    const params: LoadSessionRequest = {
      sessionId,
      cwd: root,
      mcpServers: [],
      ...withMeta<LoadMeta>({ fork }),
    };
    return options.replay ? agent.request("session/load", params) : agent.request("session/resume", params);
  };
  const opened = await resume(false).catch(async (error: Error & { data?: { code?: string } }) => {
    if (error.data?.code === "session_locked" && (await options.offerFork(error.message)))
      return resume(true);
    throw error;
  });
  return { ...opened, sessionId: metaOf<SessionMeta>(opened)?.sessionId ?? sessionId, root };
}
