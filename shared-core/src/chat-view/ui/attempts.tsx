import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { makeVisible } from "../../base/visible-text.ts";
import { describeChecks, STATE_LABELS } from "../../client/overview.ts";
import { listAttempts, pickAttempt } from "../model/attempts.ts";
import type { OpenChat } from "../model/open-chat.ts";
import { countOf, formatCost } from "../../client/text/format.ts";
import { ApprovalCard } from "./approval.tsx";
import { useChat } from "./chat-context.ts";
import { Counts, focusOnMount, IconButton, onEscape } from "./controls.tsx";
import { Markdown } from "./markdown.tsx";
import { WorktreeFiles } from "./worktree-files.tsx";

/** The attempts at one prompt, side by side where there is room. */
export function Attempts(): VNode {
  const view = useChat();
  const chats = listAttempts(view, view.current);
  return (
    <section class="attempts" aria-label="Attempts">
      <header class="line">
        <h2 class="face">{countOf(chats.length, "attempt")}</h2>
        <IconButton icon="close" label="Back to the chat" onClick={() => view.focusComposer()} />
      </header>
      <div class="columns">
        {chats.map((chat) => (
          <Column key={chat.key} chat={chat} others={chats.length - 1} />
        ))}
      </div>
    </section>
  );
}

function Column({ chat, others }: { chat: OpenChat; others: number }): VNode {
  const view = useChat();
  const [isAsking, ask] = useState(false);
  const { session, worktree, overview, requests } = chat;
  const { state, changes, cost, problem } = overview;
  const title = `Attempt ${chat.attempt?.number}`;
  const answer = session?.transcript.items.findLast((item) => item.type === "message");
  const [request] = requests;
  const isDone = state === "review" || state === "idle";
  return (
    <section class="changes" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <span class="note summary">{makeVisible(session?.option("model")?.currentValue ?? "")}</span>
        <span class="tools">
          <button type="button" class="text-button" onClick={() => void view.show(chat)}>
            Open
          </button>
          <button type="button" class="text-button" disabled={!isDone} onClick={() => ask(true)}>
            Pick
          </button>
        </span>
      </header>
      {isAsking && (
        <div
          class="revert-question"
          role="alertdialog"
          aria-label={`Pick ${title}`}
          onKeyDown={onEscape(() => ask(false))}
        >
          <p>
            Keep this one, and discard {others > 1 ? `the other ${others}` : "the other"}? This cannot be
            undone.
          </p>
          <div class="actions">
            <button
              type="button"
              class="button"
              onClick={(event) => event.detail < 2 && void pickAttempt(view, chat)}
            >
              Discard the rest
            </button>
            <button ref={focusOnMount} type="button" class="button" onClick={() => ask(false)}>
              Cancel
            </button>
          </div>
        </div>
      )}
      <dl class="figures">
        <dt>State</dt>
        <dd>{isDone ? "Finished" : STATE_LABELS[state]}</dd>
        <dt>Changes</dt>
        <dd>
          {countOf(changes.files, "file")} <Counts added={changes.added} removed={changes.removed} />
        </dd>
        <Checks chat={chat} />
        <dt>Cost</dt>
        <dd>{cost ? formatCost(cost) : "not known"}</dd>
      </dl>
      {problem && <p class="note aside danger">{makeVisible(problem)}</p>}
      {worktree?.outcome?.failed && (
        <div class="revert-question" role="alert">
          <Markdown text={worktree.outcome.message} />
        </div>
      )}
      {request?.type === "approval" && <ApprovalCard key={request.key} request={request} inOverview />}
      {isDone && answer?.type === "message" && (
        <p class="note aside answer">{makeVisible(answer.text.slice(0, 300))}</p>
      )}
      {worktree && <WorktreeFiles worktree={worktree} onlyShows />}
    </section>
  );
}

/** The verdict of the session's checks. Where the agent states none, how its last command ended, which is often a test. */
function Checks({ chat: { overview, session } }: { chat: OpenChat }): VNode {
  const verdict = describeChecks(overview.checks);
  const last = session?.transcript.items
    .flatMap((item) => (item.type === "call" && item.call.ran ? item.call : []))
    .at(-1);
  if (verdict || !last)
    return (
      <>
        <dt>Checks</dt>
        <dd class={verdict && `checks-${verdict.tone}`}>
          {verdict?.label.replace("checks ", "") ?? "none run"}
        </dd>
      </>
    );
  const tone = last.status === "completed" ? "passed" : "failed";
  return (
    <>
      <dt>Last command</dt>
      <dd class="summary" title={makeVisible(last.title)}>
        <span class={`checks-${tone}`}>{tone}</span> {makeVisible(last.title)}
      </dd>
    </>
  );
}
