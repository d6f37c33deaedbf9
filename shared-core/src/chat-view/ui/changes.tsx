import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { ChangedFile, FileChangeDetail, ReviewState, TurnChanges } from "../../protocol/changes.ts";
import { messageOf } from "../../base/errors.ts";
import type { RevertQuestion, Review } from "../model/review.ts";
import { countOf } from "../text/format.ts";
import { baseName } from "../text/paths.ts";
import { useChat } from "./chat-context.ts";
import { Counts, focusOnMount, IconButton, usePaging } from "./controls.tsx";
import { PathLabel } from "./diff.tsx";
import { Decision, HunkReview } from "./hunk-review.tsx";
import { Icon } from "./icon.tsx";
import { useKeptState } from "./kept-state.ts";
import { Markdown } from "./markdown.tsx";

/** What one turn changed, with the means to review it. */
export function ChangesBar(props: {
  turn: TurnChanges;
  review: Review;
  busy: boolean;
  offline: boolean;
}): VNode {
  const { turn, review, busy, offline } = props;
  const chat = useChat();
  const { turnId, files, git = [], undone } = turn;
  const [gitCount, moreGit] = usePaging(git.length, 5, "changes");
  const subject = files.length > 0 ? countOf(files.length, "file") : "Git";
  const [count, more] = usePaging(files.length, 8, "files");
  const total = (key: "added" | "removed"): number => files.reduce((sum, file) => sum + file[key], 0);
  const some = (state: ReviewState): boolean => files.some((file) => file.state === state);
  const run = async (command: string): Promise<void> => {
    await review.saveFiles(turnId);
    chat.outbox.send(command);
  };
  const action = (label: string, onClick: () => Promise<void>): VNode => (
    <button
      type="button"
      class="text-button"
      disabled={busy || review.isCommitting}
      onClick={() => void onClick()}
    >
      {label}
    </button>
  );
  return (
    <section class={undone ? "changes undone" : "changes"} aria-label="Changes" inert={offline}>
      <header>
        <h2>{`${subject} ${undone ? "undone" : "changed"}`}</h2>
        <Counts added={total("added")} removed={total("removed")} />
        <span class="tools">
          {!undone &&
            some("pending") &&
            action("Keep all", () => review.decide({ turnId, decision: "keep" }))}
          {review.undoable === turn && action("Undo turn", () => run("/undo"))}
          {review.undoable !== turn &&
            !undone &&
            some("pending") &&
            action("Revert all", () => review.decide({ turnId, decision: "revert" }))}
          {review.committable === turn && action("Commit", () => review.commit())}
          {review.redoable === turn && action("Redo", () => run("/redo"))}
        </span>
      </header>
      {!undone && review.question?.decision.turnId === turnId && (
        <Question question={review.question} review={review} />
      )}
      {git.length > 0 && (
        <ul class="git-changes" aria-label="In git">
          {git.slice(0, gitCount).map((sentence, at) => (
            <li key={at}>{sentence}</li>
          ))}
        </ul>
      )}
      {moreGit}
      {files.slice(0, count).map((file) => (
        <FileChanges key={file.path} turn={turn} file={file} review={review} />
      ))}
      {more}
    </section>
  );
}

function Question({ question, review }: { question: RevertQuestion; review: Review }): VNode {
  const { decision, message, choices } = question;
  return (
    <div class="revert-question" role="alertdialog" aria-label="Not everything was reverted">
      <Markdown text={message} />
      <div class="actions">
        {choices.map(({ label, ...answers }) => (
          <button
            key={label}
            type="button"
            class="button"
            onClick={() => void review.decide({ ...decision, ...answers })}
          >
            {label}
          </button>
        ))}
        <button ref={focusOnMount} type="button" class="button" onClick={() => review.dismissQuestion()}>
          Leave as it is
        </button>
      </div>
    </div>
  );
}

function FileChanges({
  turn,
  file,
  review,
}: {
  turn: TurnChanges;
  file: ChangedFile;
  review: Review;
}): VNode {
  const { host } = useChat();
  const { turnId } = turn;
  const { path, status, binary } = file;
  const [open, setOpen] = useKeptState(review, `${turnId} ${path}`, false);
  const name = baseName(path);
  const tag = status === "added" ? "new" : status === "deleted" ? "deleted" : binary && "binary";
  return (
    <div class={`changed-file ${file.state}`}>
      <div class="line">
        <button type="button" class="face" aria-expanded={open} onClick={() => setOpen(!open)}>
          <Icon name="chevron" />
          <PathLabel path={path} />
          {tag && <span class="tag">{tag}</span>}
          {file.committed && <span class="tag">committed</span>}
          {file.uncertain && (
            <span class="tag" title="You or another program may have made this change">
              uncertain
            </span>
          )}
          {turn.undone && file.state !== "reverted" && <span class="tag">not undone</span>}
          <Counts added={file.added} removed={file.removed} />
        </button>
        {host.has("openDiff") && !binary && (
          <IconButton
            icon="diff"
            label={`Open diff of ${name}`}
            onClick={() => void review.showDiff(turnId, path)}
          />
        )}
        {!turn.undone && (
          <Decision
            state={file.state}
            subject={name}
            decide={(decision) => review.decide({ turnId, path, decision })}
          />
        )}
      </div>
      {open && <Hunks turn={turn} file={file} review={review} />}
    </div>
  );
}

function Hunks({ turn, file, review }: { turn: TurnChanges; file: ChangedFile; review: Review }): VNode {
  const [detail, setDetail] = useState<FileChangeDetail | string>("Loading…");
  useEffect(() => {
    let wanted = true;
    void review
      .read(turn.turnId, file.path)
      .catch(messageOf)
      .then((result) => wanted && setDetail(result));
    return () => (wanted = false);
  }, [turn]);
  const hunks = typeof detail === "string" ? [] : detail.hunks;
  const [count, more] = usePaging(hunks.length, 20, "changes");
  return (
    <div class="hunks">
      {file.source === "command" && <p class="note">Changed while a command ran.</p>}
      {hunks.length === 0 && <p class="note">{typeof detail === "string" ? detail : "No lines to show."}</p>}
      {hunks.slice(0, count).map((hunk) => (
        <HunkReview key={hunk.id} turn={turn} path={file.path} hunk={hunk} review={review} />
      ))}
      {more}
    </div>
  );
}
