import { fromPrompt } from "@stemcode/core/client/draft";
import { countOf } from "@stemcode/core/client/text/format";
import { messageOf, StemError } from "@stemcode/core/base/errors";
import { findRepository } from "@stemcode/core/workspace";
import type { FullScreenUi } from "../ui-types.ts";
import type { Dialog } from "../dialogs/dialogs.ts";
import { isCancel } from "../dialogs/questions.ts";
import { isKey } from "../keys.ts";
import { moveSelection, scrollTo } from "../list.ts";
import { bold, clean, clip, cyan, dim, green, listHints, oneLine, pad, red, wrap, yellow } from "../text.ts";
import { type Action, commit, discard, pull, push, stage, switchBranch } from "./actions.ts";
import { type CommitRow, type FileRow, type GitState, readPatch, readState } from "./state.ts";

type Row = FileRow | CommitRow;

const MOST_ROWS = 24;
const PREVIEW_FROM_WIDTH = 76;

/** `option` is what the key types on a Mac whose Option key is not set to be Alt. */
const ACTIONS = [
  { key: "alt+s", option: "ß", hint: "Alt+S stage/unstage", doing: "Staging", run: stage },
  { key: "alt+d", option: "∂", hint: "Alt+D discard", doing: "Discarding", run: discard },
  { key: "alt+c", option: "ç", hint: "Alt+C commit", doing: "Committing", run: commit },
  { key: "alt+p", option: "π", hint: "Alt+P pull", doing: "Pulling", run: pull },
  { key: "alt+o", option: "ø", hint: "Alt+O push", doing: "Pushing", run: push },
  { key: "alt+b", option: "∫", hint: "Alt+B branches", doing: "Switching", run: switchBranch },
] as const;

function colourPatch(patch: string): string[] {
  const body = clean(patch.trimEnd()).replace(
    /^diff --git .*\n(?:(?:index|new file|deleted file) .*\n)*--- (.*)\n\+\+\+ (.*)/gm,
    (_, from: string, to: string) => bold((to === "/dev/null" ? from : to).replace(/^[a-z]\//, "").trim()),
  );
  const styles: Record<string, typeof dim> = { "+": green, "-": red, "@": dim };
  return body.split("\n").map((line) => styles[line.charAt(0)]?.(line) ?? line);
}

function describeRow(row: Row): string {
  if (row.type === "commit") return `${yellow(row.id)} ${oneLine(row.subject)}`;
  return `${(row.type === "staged" ? green : red)(row.code)} ${oneLine(row.path)}`;
}

class Sidebar implements Dialog {
  readonly yields = true;
  readonly #app: FullScreenUi;
  readonly #cwd: string;
  readonly #close: () => void;
  readonly #closed: AbortSignal;
  #state: GitState;
  #selected = 0;
  #preview: { row?: Row; lines: string[]; reading?: AbortController } = { lines: [] };
  #work?: { doing: string; stop: AbortController };
  /** How far the conversation was when the state was read: the agent's next step may change it. */
  #readAt: string;

  constructor(app: FullScreenUi, cwd: string, state: GitState, close: () => void, closed: AbortSignal) {
    this.#app = app;
    this.#cwd = cwd;
    this.#state = state;
    this.#close = close;
    this.#closed = closed;
    this.#readAt = this.#progress;
  }

  get title(): string {
    const { branch, upstream, ahead, behind } = this.#state;
    const distance = [ahead && `↑${ahead}`, behind && `↓${behind}`].filter(Boolean).join(" ");
    const tracking = upstream ? dim(` → ${oneLine(upstream)}`) : "";
    return `${bold(`Git: ${oneLine(branch ?? "detached HEAD")}`)}${tracking} ${distance}`.trimEnd();
  }

  get #rows(): Row[] {
    return [...this.#state.staged, ...this.#state.changed, ...this.#state.commits];
  }

  get #progress(): string {
    return `${this.#app.chat.transcript.items.length} ${this.#app.chat.queue.busy}`;
  }

  controls(width: number, height: number): string[] {
    if (this.#readAt !== this.#progress) void this.#reload();
    const hints = this.#work
      ? [`  ${cyan(`${this.#work.doing}…`)} ${dim("Esc stops")}`]
      : listHints(["Enter opens", ...ACTIONS.map(({ hint }) => hint), "Esc closes"], width);
    const room = Math.max(1, Math.min(MOST_ROWS, height - hints.length - 1));
    const list = this.#renderList(room);
    if (width < PREVIEW_FROM_WIDTH) return [...list, "", ...hints];
    this.#loadPreview();
    const left = Math.floor(width * 0.4);
    // A steady height, so that the list does not jump as the selection moves.
    const rows = Array.from({ length: Math.max(list.length, Math.min(room, 12)) }, (_, index) => {
      const preview = clip(this.#preview.lines[index]?.slice(0, width * 4) ?? "", width - left - 3);
      return `${pad(list[index] ?? "", left)} ${dim("│")} ${preview}`;
    });
    return [...rows, "", ...hints];
  }

  handle(key: string): boolean {
    const row = this.#rows[this.#selected];
    const action = ACTIONS.find((candidate) => isKey(key, candidate.key) || key === candidate.option);
    this.#selected = moveSelection(key, this.#selected, this.#rows.length) ?? this.#selected;
    if (this.#work) {
      if (isCancel(key)) this.#work.stop.abort(new StemError("interrupted", "Stopped git."));
    } else if (isCancel(key) || isKey(key, "f7")) {
      this.#close();
    } else if (isKey(key, "enter") && row) {
      void this.#run("Opening", async ({ cwd, signal }) => {
        this.#app.print(colourPatch(await readPatch(cwd, row, signal)).map((line) => `  ${line}`));
        return undefined;
      });
    } else if (action) {
      void this.#run(action.doing, action.run);
    }
    return true;
  }

  #renderList(height: number): string[] {
    const { staged, changed, commits } = this.#state;
    const { queued, turn } = this.#app.chat;
    const work = [
      ...(turn ? [`running: ${fromPrompt(turn.prompt).text}`] : []),
      ...queued.map((text, index) => `${index + 1}. ${text}`),
    ];
    const section = (title: string, rows: (Row | string)[]) =>
      rows.length > 0 ? [bold(title), ...rows] : [];
    const lines = [
      ...section(
        "Queued work",
        work.map((text) => `  ${dim(oneLine(text))}`),
      ),
      ...section(`Staged: ${countOf(staged.length, "file")}`, staged),
      ...section(`Changed: ${countOf(changed.length, "file")}`, changed),
      ...(staged.length + changed.length === 0 ? [dim("Nothing has changed")] : []),
      ...section("Commits", commits),
    ];
    const current = this.#rows[this.#selected];
    const first = scrollTo(current ? lines.indexOf(current) : 0, lines.length, height);
    return lines
      .slice(first, first + height)
      .map((line) =>
        typeof line === "string"
          ? `  ${line}`
          : `  ${line === current ? cyan(bold("›")) : " "} ${describeRow(line)}`,
      );
  }

  #loadPreview(): void {
    const row = this.#rows[this.#selected];
    if (row === this.#preview.row) return;
    this.#preview.reading?.abort();
    const reading = new AbortController();
    const preview = (this.#preview = { row, lines: row ? this.#preview.lines : [], reading });
    if (!row) return;
    void readPatch(this.#cwd, row, reading.signal)
      .catch(messageOf)
      .then((patch) => {
        preview.lines = colourPatch(patch.slice(0, 20_000));
        this.#app.screen.refresh();
      });
  }

  async #reload(): Promise<void> {
    this.#readAt = this.#progress;
    const state = await readState(this.#cwd, this.#closed).catch(() => this.#state);
    const before = this.#rows[this.#selected];
    this.#state = state;
    // The selection stays on its file, so that a key never acts on another one.
    const same = (row: Row) =>
      row.type !== "commit" && before?.type !== "commit" && row.path === before?.path;
    const exact = this.#rows.findIndex((row) => same(row) && row.type === before?.type);
    const found = exact >= 0 ? exact : this.#rows.findIndex(same);
    this.#selected = found >= 0 ? found : Math.max(0, Math.min(this.#selected, this.#rows.length - 1));
    this.#app.screen.refresh();
  }

  async #run(doing: string, action: Action): Promise<void> {
    const { dialogs, chat, screen } = this.#app;
    const row = this.#rows[this.#selected];
    const { stop } = (this.#work = { doing, stop: new AbortController() });
    const report = await action({
      cwd: this.#cwd,
      state: this.#state,
      file: row?.type === "commit" ? undefined : row,
      dialogs,
      agentIsBusy: () => chat.queue.busy,
      signal: stop.signal,
    }).then(
      (said) => (said ? wrap(clean(said), screen.width, green("✓ ")) : []),
      (error: unknown) => wrap(clean(messageOf(error)), screen.width, red("✗ ")),
    );
    await this.#reload();
    this.#work = undefined;
    if (report.length > 0) this.#app.print(report);
  }
}

export async function openSidebar(app: FullScreenUi): Promise<void> {
  if (!app.chat.session?.ready) return;
  const top = findRepository(app.chat.root)?.top;
  if (!top) throw new StemError("usage", "This folder is not in a git repository. `!git init` makes one.");
  const closed = new AbortController();
  const state = await readState(top, closed.signal);
  // A question may have come, or F7 been pressed twice, while git was read.
  if (!app.dialogs.isOpen)
    await app.dialogs.show((finish) => new Sidebar(app, top, state, finish, closed.signal));
  closed.abort();
}
