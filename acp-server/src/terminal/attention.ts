// Calls the user back to the terminal, with its title, its bell and a desktop notification.
import type { Output } from "./screen.ts";

/** Where a terminal reports no focus, a user who has pressed no key for this long counts as away. */
const AWAY_MS = 30_000;
const MARKS = { idle: "", working: "… ", waiting: "● ", unseen: "✓ " };

/** The text never starts with a digit, which OSC 9 would take for one of ConEmu's commands. */
function encodeNotification(text: string, env: NodeJS.ProcessEnv): string {
  const takes777 = /^(rxvt|foot)/.test(env.TERM ?? "") || env.VTE_VERSION || env.KONSOLE_VERSION;
  const sequence = takes777
    ? `\x1b]777;notify;StemCode;${text.replaceAll(";", ",")}\x07`
    : `\x1b]9;StemCode: ${text}\x07`;
  // tmux hands it to the terminal if `allow-passthrough` is on.
  return env.TMUX ? `\x1bPtmux;\x1b${sequence}\x1b\\` : sequence;
}

export class Attention {
  readonly #output: Output;
  #focused?: boolean;
  #lastKeyAt = Date.now();
  #unseen = false;
  #title?: string;

  constructor(output: Output) {
    this.#output = output;
  }

  /** True if the key was a report of the focus, which is for nobody else. */
  handle(key: string): boolean {
    const isReport = key === "\x1b[I" || key === "\x1b[O";
    if (isReport || this.#focused === false) this.#focused = key !== "\x1b[O";
    this.#lastKeyAt = Date.now();
    this.#unseen &&= this.#focused === false;
    return isReport;
  }

  /** `text` must hold no control characters. */
  notify(text: string): void {
    if (this.#focused ?? Date.now() - this.#lastKeyAt < AWAY_MS) return;
    this.#unseen = true;
    this.#output.write(`${encodeNotification(text, process.env)}\x07`);
  }

  /** `name` must hold no control characters. */
  showState(state: "idle" | "working" | "waiting", name: string): void {
    const title = `${MARKS[state === "idle" && this.#unseen ? "unseen" : state]}${name} – StemCode`;
    if (title !== this.#title) this.#output.write(`\x1b]0;${title}\x07`);
    this.#title = title;
  }

  /** The shell has had the terminal, and may have changed its title. */
  reset(): void {
    this.#title = undefined;
  }
}
