import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { makeVisible } from "../../base/visible-text.ts";
import type { WorktreeFile } from "../../protocol/worktree.ts";
import type { Worktree } from "../model/worktree.ts";
import { baseName } from "../../client/text/paths.ts";
import { Counts, onEscape, usePaging } from "./controls.tsx";
import { HunkLines, PathLabel } from "./diff.tsx";
import { Icon } from "./icon.tsx";
import { useLoaded } from "./use-loaded.ts";

interface Props {
  worktree: Worktree;
  /** Shows the diffs at once, and offers no choice. */
  onlyShows?: boolean;
  disabled?: boolean;
}

/** A comparison opens the diffs of this many files by itself. */
const OPEN_FILES = 3;

/** The files that a worktree has to apply, those in conflict first. */
export function WorktreeFiles(props: Props): VNode {
  const files = (props.worktree.facts?.files ?? []).toSorted(
    (a, b) => Number(!a.conflict) - Number(!b.conflict),
  );
  const [count, more] = usePaging(files.length, 8, "files");
  return (
    <>
      {files.slice(0, count).map((file, at) => (
        <FileRow
          key={file.name}
          {...props}
          file={file}
          opens={at < OPEN_FILES && Boolean(props.onlyShows || file.conflict)}
        />
      ))}
      {more}
    </>
  );
}

function FileRow(props: Props & { file: WorktreeFile; opens: boolean }): VNode {
  const { worktree, file, onlyShows, disabled, opens } = props;
  const [choice, setOpen] = useState<boolean>();
  const open = choice ?? opens;
  const { status, conflict, obstacle } = file;
  const chosen = worktree.chosenOf(file);
  const problem = conflict ?? obstacle;
  const tag = status === "added" ? "new" : status === "deleted" ? "deleted" : file.binary && "binary";
  return (
    <div class="changed-file" onKeyDown={choice ? onEscape(() => setOpen(false)) : undefined}>
      <div class="line">
        <button type="button" class="face" aria-expanded={open} onClick={() => setOpen(!open)}>
          <Icon name="chevron" />
          <PathLabel path={file.name} />
          {tag && <span class="tag">{tag}</span>}
          {conflict && <span class="tag danger">conflict</span>}
          <Counts added={file.added} removed={file.removed} />
        </button>
        {!onlyShows && !problem && (
          <input
            type="checkbox"
            aria-label={`Apply ${makeVisible(baseName(file.name))}`}
            checked={!chosen}
            indeterminate={Boolean(chosen?.length)}
            onChange={() => worktree.choose(file, chosen ? undefined : [])}
          />
        )}
      </div>
      {problem && <p class="note why">{problem.replace(/^./, (first) => first.toUpperCase())}.</p>}
      {open && <Detail {...props} />}
      {conflict && !onlyShows && (
        <button
          type="button"
          class="text-button overwrite"
          disabled={disabled}
          onClick={() => void worktree.overwrite(file)}
        >
          Apply with the worktree's side
        </button>
      )}
    </div>
  );
}

function Detail({ worktree, file, onlyShows }: Props & { file: WorktreeFile }): VNode {
  // A conflict also changes with the checkout.
  const detail = useLoaded(() => worktree.read(file), [file.version, file.conflict && file]);
  const { hunks = [], conflicts = [] } = typeof detail === "string" ? {} : detail;
  const [count, more] = usePaging(hunks.length, 20, "changes");
  if (conflicts.length > 0 && !onlyShows) return <>{conflicts.slice(0, 20).map(drawConflict)}</>;
  const chosen = worktree.chosenOf(file) ?? hunks.map(({ id }) => id);
  const toggle = (id: string): void => {
    const next = chosen.includes(id) ? chosen.filter((other) => other !== id) : [...chosen, id];
    worktree.choose(file, next.length === hunks.length ? undefined : next);
  };
  const offersChoice = hunks.length > 1 && !onlyShows && !file.conflict && !file.obstacle;
  return (
    <div class="hunks">
      {hunks.length === 0 && <p class="note">{typeof detail === "string" ? detail : "No lines to show."}</p>}
      {hunks.slice(0, count).map((hunk) => {
        const line = hunk.newStart + hunk.lines.findIndex((text) => !text.startsWith(" "));
        return (
          <div key={hunk.id} class={chosen.includes(hunk.id) ? "hunk" : "hunk reverted"}>
            {offersChoice && (
              <label class="line">
                <span class="face">Line {line}</span>
                <input
                  type="checkbox"
                  aria-label={`Apply the change at line ${line}`}
                  checked={chosen.includes(hunk.id)}
                  onChange={() => toggle(hunk.id)}
                />
              </label>
            )}
            <HunkLines hunk={hunk} path={file.name} />
          </div>
        );
      })}
      {more}
    </div>
  );
}

/** One part with git's markers, as the two sides under plain headings. */
function drawConflict(marked: string): VNode {
  const [, theirs = "", , mine = ""] = marked.split(/^(?:<{7} |\|{7} |={7}\r?$|>{7} ).*\r?\n?/m);
  return (
    <dl class="conflict">
      {Object.entries({ "In the worktree": theirs, "In your checkout": mine }).map(([side, text]) => (
        <>
          <dt class="note">{side}</dt>
          <dd class={text ? "verbatim" : "note"}>
            {makeVisible(text.replace(/\r?\n$/, "").replaceAll("\r\n", "\n")) || "Nothing"}
          </dd>
        </>
      ))}
    </dl>
  );
}
