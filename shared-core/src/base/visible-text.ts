// C0 and C1 controls other than tab and newline, bidirectional overrides, and zero-width characters
// that have no job in text (the joiners do: emoji and several scripts need them). Tag characters can spell out a
// whole unseen sentence, and their one job is in the flags of England, Scotland and Wales.
const HIDDEN =
  /(\u{1f3f4}\u{e0067}\u{e0062}[\u{e0061}-\u{e007a}]{3}\u{e007f})|[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060\u2066-\u2069\ufeff\u{e0000}-\u{e007f}]/gu;

/** Shows the characters that could drive a terminal or disguise a command as visible symbols. */
export function makeVisible(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(HIDDEN, (character, flag?: string) => {
    if (flag) return flag;
    const code = character.codePointAt(0)!;
    if (code < 0x20) return String.fromCharCode(0x2400 + code);
    return `<U+${code.toString(16).toUpperCase().padStart(4, "0")}>`;
  });
}
