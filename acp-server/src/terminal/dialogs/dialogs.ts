// The questions that wait for the user. The one on top has the keyboard.
import { afterInput, isKey } from "../keys.ts";
import type { Screen } from "../screen.ts";
import { dim, rule } from "../text.ts";

export interface Dialog {
  title: string;
  /** What the question is about. If it does not fit, it is printed once, where the user can scroll to it. */
  body?(width: number): string[];
  onBodyPrinted?(): void;
  controls(width: number, height: number): string[];
  /** It takes no text, so the agent's question may cover it. */
  yields?: boolean;
  /** Returns false for a key that means nothing here. */
  handle(key: string): boolean;
  /** For the agent's questions: whether a key would answer it. Such keys are ignored until the user has had time to see it. */
  answers?(key: string): boolean;
}

interface Open {
  dialog: Dialog;
  body?: { width: number; rows: string[] };
  printed?: number;
  state: "unseen" | "new" | "typing" | "armed";
  cancelWait?: () => void;
}

/** How long a question is on the screen before a key can answer it. */
const SEEN_MS = 300;
/** How long a pause ends typing that was meant for the draft. */
const PAUSE_MS = 1000;
const CONTROL_ROWS = 14;

export class Dialogs {
  readonly #screen: Screen;
  #stack: Open[] = [];
  #typedAt = -Infinity;

  constructor(screen: Screen) {
    this.#screen = screen;
  }

  get width(): number {
    return this.#screen.width;
  }

  get isOpen(): boolean {
    return this.#stack.length > 0;
  }

  /** A question is up, but keys still go to the draft. */
  get isWaitingForPause(): boolean {
    return this.#stack.at(-1)?.state === "typing";
  }

  /** Shows a dialog until it finishes. Undefined if the signal ends it first. */
  show<Result>(
    create: (finish: (result?: Result) => void) => Dialog,
    signal?: AbortSignal,
  ): Promise<Result | undefined> {
    if (signal?.aborted) return Promise.resolve(undefined);
    return new Promise((resolve) => {
      const finish = (result?: Result) => {
        signal?.removeEventListener("abort", abort);
        open.cancelWait?.();
        const wasOnTop = this.#stack.at(-1) === open;
        this.#stack = this.#stack.filter((other) => other !== open);
        // A key that was meant for this one must not answer the one below.
        const below = this.#stack.at(-1);
        if (wasOnTop && below?.dialog.answers) below.state = "unseen";
        this.#screen.refresh();
        resolve(result);
      };
      const abort = () => finish();
      const dialog = create(finish);
      const open: Open = { dialog, state: dialog.answers ? "unseen" : "armed" };
      signal?.addEventListener("abort", abort);
      // The agent's question waits for one that the user is answering.
      const position = dialog.answers
        ? this.#stack.findLastIndex((other) => other.dialog.yields) + 1
        : this.#stack.length;
      this.#stack.splice(position, 0, open);
      this.#screen.refresh();
    });
  }

  /** Records that a key went to the draft, and whether more are likely to follow. */
  noteTyping(goesOn: boolean): void {
    this.#typedAt = goesOn ? performance.now() : -Infinity;
  }

  /** Returns false for a key that belongs to the draft. */
  handle(key: string): boolean {
    const open = this.#stack.at(-1);
    if (!open) return false;
    const { dialog, state } = open;
    const cancels = isKey(key, "escape") || isKey(key, "ctrl+c");
    if (!cancels && state !== "armed") {
      if (state === "typing" || this.#isTyping()) return this.#wait(open, "typing");
      if (dialog.answers?.(key)) return true;
    }
    if (dialog.handle(key) || !dialog.answers) return true;
    // A key that is no answer is for the draft, and so are those that follow it.
    return this.#wait(open, "typing");
  }

  render(width: number, height: number): string[] {
    const open = this.#stack.at(-1);
    if (!open) return [];
    const { dialog } = open;
    if (open.state === "unseen") this.#wait(open, this.#isTyping() ? "typing" : "new");
    const controls = dialog.controls(width, dialog.body ? Math.min(CONTROL_ROWS, height - 2) : height - 1);
    // The hints, after the last blank row, show once their keys work.
    const hints = controls.lastIndexOf("") + 1;
    if (open.state !== "armed") controls.fill("", hints);
    if (open.state === "typing") controls[hints] = dim("  Pause typing to answer this");
    const heading = rule(width, dialog.title);
    if (open.printed === undefined) {
      if (open.body?.width !== width) open.body = { width, rows: dialog.body?.(width) ?? [] };
      const { rows } = open.body;
      if (rows.length === 0) return [heading, ...controls];
      if (rows.length + controls.length + 2 <= height) return [heading, ...rows, "", ...controls];
      this.#screen.print(["", heading].concat(rows));
      open.printed = rows.length;
      dialog.onBodyPrinted?.();
    }
    return [rule(width, `${dialog.title} ${dim(`(${open.printed} lines above)`)}`), ...controls];
  }

  #isTyping(): boolean {
    return performance.now() - this.#typedAt < PAUSE_MS;
  }

  #wait(open: Open, state: "new" | "typing"): false {
    open.state = state;
    open.cancelWait?.();
    open.cancelWait = afterInput(state === "new" ? SEEN_MS : PAUSE_MS, () => {
      open.state = "armed";
      this.noteTyping(false);
      this.#screen.refresh();
    });
    return false;
  }
}
