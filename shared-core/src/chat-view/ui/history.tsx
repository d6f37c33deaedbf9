import type { ListSessionsResponse, SessionInfo } from "@agentclientprotocol/sdk";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../../base/errors.ts";
import { makeVisible } from "../../base/visible-text.ts";
import { formatAge, matchesQuery } from "../text/format.ts";
import { useChat } from "./chat-context.ts";
import { ActionButtons, focusOnMount, IconButton, isSubmitKey, usePaging } from "./controls.tsx";
import { Problem } from "./item.tsx";

export function History(): VNode {
  const chat = useChat();
  const { client, phase } = chat;
  const [sessions, setSessions] = useState<SessionInfo[]>();
  const [problem, setProblem] = useState<string>();
  const [query, setQuery] = useState("");
  const [attempt, setAttempt] = useState(0);
  const connected = client && phase.type !== "starting";
  useEffect(() => {
    if (!connected) return undefined;
    let wanted = true;
    const list = async (found: SessionInfo[], cursor?: string): Promise<void> => {
      const page = await client.rpc.request<ListSessionsResponse>("session/list", {
        cwd: chat.host.cwd,
        cursor,
      });
      if (!wanted) return;
      const all = [...found, ...page.sessions];
      setSessions(all);
      if (page.nextCursor) await list(all, page.nextCursor);
    };
    setProblem(undefined);
    list([]).catch((error: unknown) => setProblem(messageOf(error)));
    return () => (wanted = false);
  }, [client, connected, attempt]);

  const matches = sessions?.filter(({ title }) => matchesQuery(title ?? "", query)) ?? [];
  const [count, more] = usePaging(matches.length, 100, "chats");
  const open = ({ sessionId }: SessionInfo): void => void chat.switchTo({ id: sessionId });
  const remove = ({ sessionId }: SessionInfo): void => {
    client?.end(sessionId, "delete").then(
      () => setSessions((before) => before?.filter((other) => other.sessionId !== sessionId)),
      (error: unknown) => setProblem(messageOf(error)),
    );
  };
  const failure = problem ?? (phase.type === "failed" && !client ? phase.failure.message : undefined);
  const retry = (): void => {
    chat.wake();
    setAttempt(attempt + 1);
  };
  return (
    <section class="history" aria-label="History" onKeyDown={moveFocus}>
      <div class="line">
        <input
          ref={focusOnMount}
          class="field"
          aria-label="Search chats"
          placeholder="Search chats"
          value={query}
          onInput={(event) => setQuery(event.currentTarget.value)}
          onKeyDown={(event) => isSubmitKey(event) && matches[0] && open(matches[0])}
        />
        <IconButton icon="close" label="Back to the chat" onClick={() => chat.focusComposer()} />
      </div>
      {chat.requests.length > 0 && (
        <ActionButtons actions={[{ label: "Waiting for you", run: () => chat.focusComposer() }]} />
      )}
      {failure && <Problem message={failure} actions={[{ label: "Retry", run: retry }]} />}
      <ul>
        {matches.slice(0, count).map((session) => (
          <SessionRow key={session.sessionId} session={session} open={open} remove={remove} />
        ))}
      </ul>
      {more}
      {sessions && matches.length === 0 && (
        <p class="note">{query ? "No chat matches." : "No chats here yet."}</p>
      )}
    </section>
  );
}

function moveFocus(event: KeyboardEvent & { currentTarget: HTMLElement }): void {
  const step = event.key === "ArrowDown" ? 1 : event.key === "ArrowUp" ? -1 : 0;
  if (!step) return;
  const stops = [...event.currentTarget.querySelectorAll<HTMLElement>("input, .face")];
  stops[stops.indexOf(event.target as HTMLElement) + step]?.focus();
  event.preventDefault();
}

function SessionRow(props: {
  session: SessionInfo;
  open: (session: SessionInfo) => void;
  remove: (session: SessionInfo) => void;
}): VNode {
  const { session, open, remove } = props;
  const current = useChat().session?.id === session.sessionId;
  const [confirming, setConfirming] = useState(false);
  const title = makeVisible(session.title ?? "Untitled");
  return (
    <li class="line">
      <button type="button" class="face" title={title} aria-current={current} onClick={() => open(session)}>
        <span class="summary">{title}</span>
        <span class="note">{current ? "current" : session.updatedAt && formatAge(session.updatedAt)}</span>
      </button>
      {confirming ? (
        <button
          ref={focusOnMount}
          type="button"
          class="text-button danger"
          onBlur={() => setConfirming(false)}
          onClick={() => remove(session)}
        >
          Delete for good
        </button>
      ) : (
        <IconButton
          icon="trash"
          label={`Delete ${title}`}
          class="on-hover"
          disabled={current}
          onClick={() => setConfirming(true)}
        />
      )}
    </li>
  );
}
