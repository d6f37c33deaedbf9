import type { ComponentProps, VNode } from "preact";
import { useMemo } from "preact/hooks";
import { isActive, isSilent, type Item } from "../../protocol/transcript-items.ts";
import type { Chat } from "../model/chat.ts";
import { curesOfPhase } from "../model/cures.ts";
import { ApprovalCard } from "./approval.tsx";
import { ReadsRow } from "./call.tsx";
import { ChangesBar } from "./changes.tsx";
import { useChat } from "./chat-context.ts";
import { Cures, Disclosure, IconButton } from "./controls.tsx";
import { FormCard } from "./form.tsx";
import { ItemView, Problem } from "./item.tsx";
import { useScrollWindow } from "./scroll-window.ts";
import { Welcome } from "./welcome.tsx";

export function Conversation(): VNode {
  const chat = useChat();
  const { session, phase, outbox } = chat;
  const items = session?.transcript.items ?? [];
  const scroll = useScrollWindow(items, chat.requests.scroll);
  const [ask] = chat.asks.list;
  const asked = ask?.type === "approval" ? ask.call.id : undefined;
  const latestTurn = items.at(-1)?.turnId;
  const inert = outbox.busy || phase.type !== "ready";
  const blank = !ask && phase.type !== "failed" && !items.some((item) => item.type !== "notice");
  // The approval card stands in for its call's row.
  const isShown = (item: Item): boolean =>
    item.type !== "call" || !(isSilent(item.call) || item.call.id === asked);
  const drawRow = (row: [Item, ...Item[]]): VNode[] => {
    const [{ index, turnId }] = row;
    const next = items[index + row.length];
    const running = turnId !== undefined && turnId === (session?.watched ?? session?.turn)?.id;
    const drawn = (
      <Row
        key={index}
        index={index}
        items={row.filter(isShown)}
        streaming={running && !next}
        latest={!inert && turnId === latestTurn}
      />
    );
    const turn = !running && next?.turnId !== turnId && session?.review.turns.get(turnId ?? "");
    return turn && session
      ? [
          drawn,
          <Changes
            key={turnId}
            turn={turn}
            review={session.review}
            busy={inert}
            offline={session.connection.closed}
          />,
        ]
      : [drawn];
  };
  const spins = (item: Item): boolean =>
    item.type === "call"
      ? isShown(item) && isActive(item.call)
      : item.type === "compaction" && item.status === "in_progress";
  const spinning = items.at(-1)?.type === "thought" || scroll.rows.some((row) => row.some(spins));
  return (
    <div class="conversation">
      <div
        ref={scroll.viewport}
        class="viewport"
        role="log"
        aria-label="Conversation"
        aria-live="off"
        tabIndex={0}
        onScroll={() => scroll.onScroll()}
        onClickCapture={({ target }) => (target as Element).closest("[aria-expanded]") && scroll.hold()}
      >
        <div class="rows">
          {blank && <Welcome />}
          {scroll.hasEarlier && (
            <button type="button" class="more" onClick={() => scroll.showEarlier()}>
              Show earlier messages
            </button>
          )}
          {scroll.rows.flatMap(drawRow)}
          {!scroll.hasLater && (
            <>
              {ask?.type === "approval" && <ApprovalCard key={ask.key} ask={ask} />}
              {ask?.type === "form" && <FormCard key={ask.key} ask={ask} />}
              {!blank && !ask && <Activity chat={chat} spinning={spinning} />}
            </>
          )}
        </div>
      </div>
      {!scroll.following &&
        (ask ? (
          <button type="button" class="button primary jump" onClick={() => scroll.follow()}>
            Waiting for you
          </button>
        ) : (
          <IconButton icon="down" label="Scroll to the end" class="jump" onClick={() => scroll.follow()} />
        ))}
    </div>
  );
}

/** Draws again only when one of its items was replaced. */
function Row(props: { index: number; items: Item[]; streaming: boolean; latest: boolean }): VNode {
  const { index, items, streaming, latest } = props;
  const [first] = items;
  const toolOutput = useChat().session?.transcript.toolOutput;
  return useMemo(
    () => (
      <div data-row={index}>
        {items.length > 1 ? (
          <ReadsRow calls={items.flatMap((item) => (item.type === "call" ? [item.call] : []))} />
        ) : (
          first && <ItemView item={first} streaming={streaming} latest={latest} />
        )}
      </div>
    ),
    [streaming, latest, toolOutput, ...items],
  );
}

function Changes(props: ComponentProps<typeof ChangesBar>): VNode {
  return useMemo(() => <ChangesBar {...props} />, [props.turn, props.busy, props.offline]);
}

/** The last line of the conversation: what the agent is doing, unless a row already shows it. */
function Activity({ chat, spinning }: { chat: Chat; spinning: boolean }): VNode | null {
  const { phase } = chat;
  if (phase.type === "failed")
    return <Problem message={phase.failure.message} cures={curesOfPhase(chat, phase)} />;
  if (phase.type === "stopped") {
    return (
      <div class="stopped">
        <p>StemCode is stopped.</p>
        <Cures cures={[{ label: "Start", run: () => chat.start() }]} />
      </div>
    );
  }
  if (phase.type !== "ready") return <Disclosure icon="spinner" summary="Opening the session" />;
  const user = chat.session?.watched?.user;
  const summary = user ? `Working for ${user}` : "Working";
  return chat.outbox.busy && !spinning ? <Disclosure icon="spinner" summary={summary} /> : null;
}
