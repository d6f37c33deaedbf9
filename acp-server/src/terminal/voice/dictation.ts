import { join } from "node:path";
import { findHome } from "@stemcode/core/system/home";
import { StemError } from "@stemcode/core/base/errors";
import type { FullScreenUi } from "../ui-types.ts";
import { isCancel } from "../dialogs/questions.ts";
import { isKey } from "../keys.ts";
import { formatElapsed, spin } from "../status.ts";
import { dim, green, red, wrap } from "../text.ts";
import { peakOf, record, SAMPLE_RATE } from "./recorder.ts";
import { readVoiceSettings, setUpVoice } from "./setup.ts";
import { findWhisper, transcribe } from "./whisper.ts";

const LONGEST_SECONDS = 300;
/** Below this peak nothing was said, and Whisper would invent words. */
const SILENCE = 0.01;
/** The recorder still holds the end of the last word when the key is pressed. */
const TAIL_MS = 400;
const METER_CELLS = 8;

interface Work {
  state: string;
  startedAt: number;
  cancel: AbortController;
  recording?: { stop: AbortController; level?: number };
}

/** Speech into the draft. It is never sent by itself. */
export class Dictation {
  readonly #app: FullScreenUi;
  readonly #folder = join(findHome(process.env), "voice");
  #work?: Work;

  constructor(app: FullScreenUi) {
    this.#app = app;
  }

  get isRecording(): boolean {
    return this.#work?.recording !== undefined;
  }

  async setUp(): Promise<void> {
    await this.#doing("Setting up dictation", async (work) => {
      const { chat, dialogs, screen } = this.#app;
      const report = (state: string) => void (work.state = state);
      if (
        await setUpVoice({
          folder: this.#folder,
          root: chat.root,
          dialogs,
          report,
          signal: work.cancel.signal,
        })
      )
        this.#app.print(
          wrap("Dictation is ready. Press Ctrl+R, speak, and press Enter.", screen.width, green("✓ ")),
        );
    });
  }

  async listen(): Promise<void> {
    const { chat, composer } = this.#app;
    const { root } = chat;
    const settings = readVoiceSettings(this.#folder);
    const program = findWhisper(this.#folder, root);
    if (!settings || !program) return this.setUp();
    await this.#doing("Transcribing", async (work) => {
      const { signal } = work.cancel;
      const recording: Work["recording"] = (work.recording = { stop: new AbortController() });
      let bytes = 0;
      const samples = await record(settings, {
        root,
        stop: AbortSignal.any([recording.stop.signal, signal]),
        onSamples(chunk) {
          recording.level = peakOf(chunk);
          bytes += chunk.length;
          if (bytes > LONGEST_SECONDS * SAMPLE_RATE * 2) recording.stop.abort();
        },
      });
      work.recording = undefined;
      signal.throwIfAborted();
      const text =
        peakOf(samples) >= SILENCE &&
        (await transcribe(samples, { ...settings, program, folder: this.#folder }, signal));
      if (!text) throw new StemError("failed", "Nothing was heard. /voice setup chooses another microphone.");
      composer.insert(text);
    });
  }

  /** Returns false for a key that is not about dictation. */
  handle(key: string): boolean {
    const work = this.#work;
    if (work && isCancel(key)) work.cancel.abort();
    else if (work?.recording && (isKey(key, "enter") || isKey(key, "ctrl+r")))
      setTimeout(() => work.recording?.stop.abort(), TAIL_MS);
    else return false;
    return true;
  }

  render(): string[] | undefined {
    const work = this.#work;
    if (!work?.recording) return work && [`${spin()} ${work.state} ${dim("· Esc cancels")}`];
    // Words spoken before the first samples would be lost.
    if (work.recording.level === undefined)
      return [`${spin()} Opening the microphone ${dim("· Esc cancels")}`];
    const lit = Math.ceil(Math.sqrt(work.recording.level) * METER_CELLS);
    const meter = green("▮".repeat(lit)) + dim("▯".repeat(METER_CELLS - lit));
    return [
      `${red("●")} Listening ${meter} ${dim(`${formatElapsed(work.startedAt)} · Enter finishes · Esc cancels`)}`,
    ];
  }

  async #doing(state: string, task: (work: Work) => Promise<void>): Promise<void> {
    if (this.#work) return;
    const work = (this.#work = { state, startedAt: Date.now(), cancel: new AbortController() });
    this.#app.screen.refresh();
    try {
      await task(work);
    } catch (error) {
      if (!work.cancel.signal.aborted) throw error;
    } finally {
      this.#work = undefined;
      this.#app.screen.refresh();
    }
  }
}
