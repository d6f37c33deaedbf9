// What stands above the composer during a turn: messages that wait, and the answer to a command.
import type { VNode } from "preact";
import { makeVisible } from "../../base/visible-text.ts";
import { toPrompt } from "../../client/draft.ts";
import { previewOf } from "../../protocol/transcript-items.ts";
import { useChat } from "./chat-context.ts";
import { IconButton } from "./controls.tsx";
import { Icon } from "./icon.tsx";
import { Markdown } from "./markdown.tsx";

export function Steers(): VNode | null {
  const { outbox, session } = useChat();
  const waiting = session?.steers.waiting ?? [];
  if (waiting.length === 0) return null;
  return (
    <section class="waiting">
      <p class="caption">The agent reads this after its current step</p>
      <ul class="queue" aria-label="Messages for this turn">
        {waiting.map(({ id, text }) => (
          <li key={id} class="line">
            <span class="face">
              <Icon name="spinner" />
              <span class="summary">{makeVisible(text)}</span>
            </span>
            <IconButton
              icon="history"
              label="Send after this turn"
              onClick={() => void outbox.postpone(id)}
            />
            <IconButton
              icon="pencil"
              label="Take back"
              onClick={() => void outbox.takeBack(id).then((draft) => draft && outbox.addToDraft(draft))}
            />
          </li>
        ))}
      </ul>
    </section>
  );
}

export function Queue(): VNode | null {
  const { outbox } = useChat();
  if (outbox.items.length === 0) return null;
  return (
    <section class="waiting">
      {outbox.paused ? (
        <p class="caption">
          The queue is paused.{" "}
          <button type="button" class="text-button" onClick={() => outbox.resume()}>
            Resume
          </button>
        </p>
      ) : (
        outbox.busy && <p class="caption">After this turn</p>
      )}
      <ul class="queue" aria-label="Queued messages">
        {outbox.items.map((draft) => (
          <li key={draft} class="line">
            <span class="face">
              <Icon name="history" />
              <span class="summary">{makeVisible(previewOf(toPrompt(draft)))}</span>
            </span>
            <IconButton icon="up" label="Send now" onClick={() => outbox.sendNow(draft)} />
            <IconButton
              icon="pencil"
              label="Edit"
              onClick={() => {
                outbox.remove(draft);
                outbox.addToDraft(draft);
              }}
            />
            <IconButton icon="close" label="Remove" onClick={() => outbox.remove(draft)} />
          </li>
        ))}
      </ul>
    </section>
  );
}

/** Outside the conversation, where it would cut a streaming reply in two. */
export function CommandPanel(): VNode | null {
  const { outbox } = useChat();
  const { answer } = outbox;
  if (!answer) return null;
  return (
    <section class="command-panel" aria-label="Command output">
      <div class="line">
        <span class="face">
          <Icon name={answer.failed ? "error" : "info"} />
          <span class="summary">{makeVisible(answer.text)}</span>
        </span>
        <IconButton icon="close" label="Close" onClick={() => outbox.showAnswer(undefined)} />
      </div>
      <div class="output">
        <Markdown text={answer.message} />
      </div>
    </section>
  );
}
