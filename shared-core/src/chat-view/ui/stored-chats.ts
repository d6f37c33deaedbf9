import type { ListSessionsResponse, SessionInfo } from "@agentclientprotocol/sdk";
import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../../base/errors.ts";
import { type ListMeta, withMeta } from "../../protocol/meta.ts";
import type { Chat } from "../model/chat.ts";

/** A search reads every log, so it waits for a pause in the typing. */
const PAUSE_MS = 150;

interface Stored {
  sessions?: SessionInfo[];
  /** The search that `sessions` answers. */
  search?: string;
  problem?: string;
}

/** The workspace's stored sessions, newest first; with `search`, those whose title or messages match. */
export function useStoredChats(chat: Chat, search: string): Stored {
  const { client, isConnected, cues } = chat;
  const { cwd } = chat.host;
  const [stored, setStored] = useState<Stored & { cwd?: string }>({});
  // Opening a session can ask for the access token, without which the list fails.
  const hasOpened = chat.chats.some(({ session }) => session?.connected);
  useEffect(() => {
    if (!client || !isConnected) return undefined;
    const stale = new AbortController();
    const list = async (found: SessionInfo[], cursor?: string): Promise<void> => {
      const params = { cwd, cursor, ...withMeta<ListMeta>({ search }) };
      const page = await client.rpc.request<ListSessionsResponse>("session/list", params, stale.signal);
      if (stale.signal.aborted) return;
      const sessions = [...found, ...page.sessions];
      setStored({ sessions, search, cwd });
      if (page.nextCursor) await list(sessions, page.nextCursor);
    };
    const report = (error: unknown): void => {
      if (!stale.signal.aborted && !client.rpc.closed.aborted) setStored({ cwd, problem: messageOf(error) });
    };
    const timer = setTimeout(() => void list([]).catch(report), search ? PAUSE_MS : 0);
    return () => {
      clearTimeout(timer);
      stale.abort();
    };
  }, [client, isConnected, cwd, search, cues.list, hasOpened]);
  return stored.cwd === cwd ? stored : {};
}
