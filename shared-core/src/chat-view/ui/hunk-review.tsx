import type { VNode } from "preact";
import type { ChangeDecision, Hunk, ReviewState, TurnChanges } from "../../protocol/changes.ts";
import type { Review } from "../model/review.ts";
import { useChat } from "./chat-context.ts";
import { focusOnMount, IconButton, isSubmitKey, useHeldFocus } from "./controls.tsx";
import { HunkLines } from "./diff.tsx";
import { useKeptState } from "./kept-state.ts";
import { FileLink } from "./links.tsx";

/** The state of a file or a hunk, and the buttons that change it. */
export function Decision(props: {
  of: { state: ReviewState; canRedo?: boolean };
  subject: string;
  decide: (decision: ChangeDecision["decision"]) => Promise<void>;
}): VNode {
  const { of, subject, decide } = props;
  const [element, holdFocus] = useHeldFocus<HTMLSpanElement>();
  const press = (decision: ChangeDecision["decision"]): void => {
    holdFocus();
    void decide(decision);
  };
  return (
    <span ref={element} class="decision" tabIndex={-1}>
      {of.canRedo && <IconButton icon="redo" label={`Redo ${subject}`} onClick={() => press("redo")} />}
      {of.state === "pending" ? (
        <>
          <IconButton icon="undo" label={`Revert ${subject}`} onClick={() => press("revert")} />
          <IconButton icon="check" label={`Keep ${subject}`} onClick={() => press("keep")} />
        </>
      ) : (
        <span class="note">{of.state === "kept" ? "Kept" : "Reverted"}</span>
      )}
    </span>
  );
}

export function HunkReview(props: { turn: TurnChanges; path: string; hunk: Hunk; review: Review }): VNode {
  const { turn, path, hunk, review } = props;
  const { turnId } = turn;
  const chat = useChat();
  const [comment, setComment] = useKeptState<string | undefined>(
    review,
    `${turnId} ${path} ${hunk.id}`,
    undefined,
  );
  const line = hunk.currentLine ?? hunk.newStart + hunk.lines.findIndex((text) => !text.startsWith(" "));
  const finish = async (how: "send" | "addToDraft"): Promise<void> => {
    if (!comment?.trim()) return;
    setComment(undefined);
    chat.outbox[how](await review.comment(turnId, path, hunk.id, comment.trim()));
    chat.focusComposer();
  };
  return (
    <div class={`hunk ${hunk.state}`} role="group" aria-label={`Change at line ${line}`}>
      <div class="line">
        <span class="face">
          <FileLink file={{ path, line }}>Line {line}</FileLink>
        </span>
        <IconButton
          icon="comment"
          label="Comment on this change"
          onClick={() => setComment(comment === undefined ? "" : undefined)}
        />
        <Decision
          of={hunk}
          subject="this change"
          decide={(decision) => review.decide({ turnId, path, hunkId: hunk.id, decision })}
        />
      </div>
      <HunkLines hunk={hunk} path={path} />
      {comment !== undefined && (
        <div class="comment">
          <textarea
            ref={focusOnMount}
            class="field"
            rows={2}
            aria-label="Comment"
            placeholder="What should be different here?"
            value={comment}
            onInput={(event) => setComment(event.currentTarget.value)}
            onKeyDown={(event) => {
              if (event.key === "Escape") setComment(undefined);
              else if (isSubmitKey(event)) void finish("send");
              else return;
              event.preventDefault();
              event.stopPropagation();
            }}
          />
          <div class="actions">
            <button
              type="button"
              class="button primary"
              disabled={!comment.trim()}
              onClick={() => void finish("send")}
            >
              Send comment
            </button>
            <button
              type="button"
              class="button"
              title="Collect several comments and send them together"
              disabled={!comment.trim()}
              onClick={() => void finish("addToDraft")}
            >
              Add to message
            </button>
          </div>
        </div>
      )}
    </div>
  );
}
