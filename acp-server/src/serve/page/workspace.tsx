import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { formatAge } from "@stemcode/core/client/text/format";
import { messageOf } from "@stemcode/core/base/errors";
import type { SessionSummary } from "@stemcode/core/protocol/server/events";
import { makeVisible } from "@stemcode/core/base/visible-text";
import type { ServerClient } from "@stemcode/core/remote";
import type { Account } from "./account.ts";
import { Problem } from "./forms.tsx";
import { NewSession } from "./new-session.tsx";
import { goTo, linkTo } from "./route.ts";
import { SessionPage } from "./session-page.tsx";
import { focusOnMount, Icon, IconButton } from "@stemcode/core/chat-view/parts";

const PAGE_SIZE = 50;

interface Listing {
  sessions?: SessionSummary[];
  hasMore?: boolean;
  problem?: string;
}

async function list(server: ServerClient, pages: number, signal: AbortSignal): Promise<Listing> {
  const sessions = new Map<string, SessionSummary>();
  let hasMore = true;
  for (let page = 0; page < pages && hasMore; page++) {
    const query = { offset: page * PAGE_SIZE, limit: PAGE_SIZE + 1 };
    const found = (await server.call("listSessions", { query, signal })).sessions;
    for (const session of found.slice(0, PAGE_SIZE)) sessions.set(session.key, session);
    hasMore = found.length > PAGE_SIZE;
  }
  return { sessions: [...sessions.values()], hasMore };
}

export function Workspace(props: {
  server: ServerClient;
  account: Account;
  workspace: string;
  sessionKey?: string;
  signOut: () => void;
}): VNode {
  const { server, account, workspace, sessionKey, signOut } = props;
  const [{ sessions, hasMore, problem }, setListing] = useState<Listing>({});
  const [pages, setPages] = useState(1);
  const [shown, setShown] = useState<SessionSummary>();
  const [menuOpen, setMenuOpen] = useState(false);

  // The list has no stream. It is read when the user comes back to it, and when the open session's turn changes.
  useEffect(() => {
    let reading = new AbortController();
    const read = (): void => {
      reading.abort();
      const { signal } = (reading = new AbortController());
      list(server, pages, signal).then(setListing, (error: unknown) => {
        if (!signal.aborted) setListing((before) => ({ ...before, problem: messageOf(error) }));
      });
    };
    read();
    addEventListener("focus", read);
    return () => {
      removeEventListener("focus", read);
      reading.abort();
    };
  }, [pages, sessionKey, shown?.status, menuOpen]);

  const open = (key?: string): void => goTo({ workspace, key });
  const menu = <IconButton icon="menu" label="Sessions" class="menu" onClick={() => setMenuOpen(true)} />;
  return (
    <>
      <nav
        class={menuOpen ? "sidebar open" : "sidebar"}
        aria-label="Sessions"
        onClick={({ target }) => (target as Element).closest("a") && setMenuOpen(false)}
        onKeyDown={({ key }) => key === "Escape" && setMenuOpen(false)}
      >
        <div class="line">
          <a class="item face" href={linkTo({ workspace })} aria-current={!sessionKey}>
            <Icon name="plus" />
            New session
          </a>
          {menuOpen && (
            <button
              ref={focusOnMount}
              type="button"
              class="icon-button menu"
              aria-label="Close the list"
              onClick={() => setMenuOpen(false)}
            >
              <Icon name="close" />
            </button>
          )}
        </div>
        <ul>
          {sessions?.map((listed) => (
            <SessionRow
              key={listed.key}
              session={listed.key === sessionKey && shown?.key === sessionKey ? shown : listed}
              workspace={workspace}
              current={listed.key === sessionKey}
            />
          ))}
          {sessions?.length === 0 && <li class="note">No sessions yet.</li>}
          {hasMore && (
            <li>
              <button type="button" class="more" onClick={() => setPages(pages + 1)}>
                Show older sessions
              </button>
            </li>
          )}
        </ul>
        <Problem text={problem} />
        <footer>
          {account.workspaces.length > 1 ? (
            <select
              class="field"
              aria-label="Workspace"
              value={workspace}
              onChange={(event) => goTo({ workspace: event.currentTarget.value })}
            >
              {account.workspaces.map(({ id }) => (
                <option key={id} value={id}>
                  {makeVisible(id)}
                </option>
              ))}
            </select>
          ) : undefined}
          <div class="line">
            <span class="face note">
              <span class="summary">{makeVisible(`${account.user} · ${workspace}`)}</span>
            </span>
            <button type="button" class="text-button" onClick={signOut}>
              Sign out
            </button>
          </div>
        </footer>
      </nav>
      {sessionKey ? (
        <SessionPage
          key={sessionKey}
          server={server}
          sessionKey={sessionKey}
          cloud={account.cloud}
          menu={menu}
          open={open}
          onSummary={setShown}
        />
      ) : (
        <div class="pane">
          <header class="bar bare">{menu}</header>
          <NewSession server={server} cloud={account.cloud} open={open} />
        </div>
      )}
    </>
  );
}

function SessionRow(props: { session: SessionSummary; workspace: string; current: boolean }): VNode {
  const { key, title, user, execution, status, updatedAt } = props.session;
  const running = status === "running";
  return (
    <li>
      <a class="item session" href={linkTo({ workspace: props.workspace, key })} aria-current={props.current}>
        <Icon name={running ? "spinner" : execution === "cloud" ? "cloud" : "laptop"} />
        <span class="summary">{makeVisible(title) || "Untitled"}</span>
        <span class="summary note">
          {[makeVisible(user), execution, running ? "running" : formatAge(updatedAt)].join(" · ")}
        </span>
      </a>
    </li>
  );
}
