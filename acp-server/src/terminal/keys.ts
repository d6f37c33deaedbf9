// Turns what a terminal sends into single keys and whole pastes.
import { decodePrintableKey } from "@earendil-works/pi-tui/dist/keys.js";
import { StdinBuffer } from "@earendil-works/pi-tui/dist/stdin-buffer.js";

export { matchesKey as isKey } from "@earendil-works/pi-tui/dist/keys.js";

const PASTE_START = "\x1b[200~";
const PASTE_END = "\x1b[201~";
/** Without paste markers, text that keeps coming this fast is a paste. */
const BURST_MS = 40;
/** Once input is known to be a paste, a slow connection may pause this long without splitting it in two. */
const STALL_MS = 200;
/** A line with its Enter may have been typed ahead. Anything after a line ending or a tab was pasted. */
const PASTED = /[\r\n\t][^]/;

export const asPaste = (text: string): string => PASTE_START + text + PASTE_END;

export function pastedIn(key: string): string | undefined {
  return key.startsWith(PASTE_START) ? key.slice(PASTE_START.length, -PASTE_END.length) : undefined;
}

/** The character that a key types, if it types one. */
export function typedBy(key: string): string | undefined {
  return /^[^\0-\x1f\x7f]/.test(key) ? key : decodePrintableKey(key);
}

/** Calls back after a delay, and after any input that was already waiting by then. Returns a function that cancels it. */
export function afterInput(milliseconds: number, callback: () => void): () => void {
  let immediate: NodeJS.Immediate | undefined;
  const timer = setTimeout(() => (immediate = setImmediate(callback)), milliseconds);
  return () => {
    clearTimeout(timer);
    clearImmediate(immediate);
  };
}

/** The kitty protocol spells F1 to F4 its own way, and adds Caps Lock and Num Lock to function keys. */
function normalize(key: string): string {
  return key.replace(/^\x1b\[(?:1;(?:65|129|193))?([PQS])$/, "\x1bO$1").replace(/;(?:65|129|193)~$/, "~");
}

/** Returns the function to give decoded input to. */
export function createKeyReader(onKey: (key: string) => void): (chunk: string) => void {
  const sequences = new StdinBuffer();
  let bracketed = false;
  let recent = "";
  let burst = "";
  let cancelWait = () => {};
  sequences.on("data", (key) => onKey(normalize(key))).on("paste", (text) => onKey(asPaste(text)));

  function endBurst(): void {
    const text = burst;
    burst = "";
    if (PASTED.test(text)) onKey(asPaste(text));
    else if (text) sequences.process(text);
  }

  return (chunk) => {
    cancelWait();
    const plain = !bracketed && !sequences.getBuffer() && !/[\0-\x08\x0b\x0e-\x1f\x7f]/.test(chunk);
    if (plain && (burst || chunk.length > 2 || /[\r\n][^]/.test(chunk))) {
      burst += chunk;
      cancelWait = afterInput(PASTED.test(burst) ? STALL_MS : BURST_MS, endBurst);
      return;
    }
    endBurst();
    recent = recent.slice(1 - PASTE_START.length) + chunk;
    const [start, end] = [recent.lastIndexOf(PASTE_START), recent.lastIndexOf(PASTE_END)];
    if (start !== end) bracketed = start > end;
    sequences.process(chunk);
  };
}
