import { analyse } from "chardet";
import iconv from "iconv-lite";
import type { Encoding } from "./encoding.ts";

/** Common characters in a row, or one that stands apart from Latin letters. */
const runsOf = (character: RegExp) =>
  new RegExp(`(?:${character.source}){2,}|(?<![A-Za-z])${character.source}(?![A-Za-z])`, "g");

/** A phrase with two longer words. Accented Latin letters have the same bytes, but never line up like that. */
const CYRILLIC = /(?<!\S)(?=(?:\S+ ){0,3}\S{4,} (?:\S+ ){0,2}\S{3})(?:[\xc0-\xff][\xb8\xe0-\xff]* ){2,}/g;
/** Two kana in a row occur in no other code page. */
const SHIFT_JIS_KANA = /(?:\x82[\x9f-\xf1]|\x83[\x40-\x96]){2}/;

/** By chardet's name: the code page to use, and the bytes of ordinary words in it. */
const CODE_PAGES: Record<string, { name: string; words: RegExp }> = {
  Shift_JIS: { name: "Shift-JIS", words: runsOf(/[\x81-\x83\x88-\x98][\x40-\x7e\x80-\xfc]/) },
  GB18030: { name: "GBK", words: runsOf(/[\xa1-\xa3\xb0-\xd7][\xa1-\xfe]/) },
  "EUC-JP": { name: "EUC-JP", words: runsOf(/[\xa1\xa4\xa5\xb0-\xcf][\xa1-\xfe]/) },
  "EUC-KR": { name: "EUC-KR", words: runsOf(/[\xa1\xb0-\xc8][\xa1-\xfe]/) },
  Big5: { name: "Big5", words: runsOf(/[\xa1\xa4-\xc6][\x40-\x7e\xa1-\xfe]/) },
  "windows-1251": { name: "Windows-1251", words: CYRILLIC },
};

const SAMPLE_LENGTH = 16_384;
/** What chardet gives to any double-byte encoding that merely fits. */
const NO_EVIDENCE = 10;

/** The legacy code page of text that is not valid UTF-8. Undefined when it is UTF-8 with some damage. */
export function guessCodePage(bytes: Buffer): Encoding | undefined {
  const sample = sampleWords(bytes);
  const sampled = Buffer.from(sample, "latin1");
  const asUtf8 = sampled.toString().replace(/[\0-\x7f]/g, "");
  if (asUtf8.replaceAll("\uFFFD", "").length >= asUtf8.length * 0.6) return undefined;

  // One short comment gives chardet too little to rank, so a guess must also read as ordinary words.
  const countHigh = (text: string) => text.replace(/[\0-\x7f]/g, "").length;
  const explains = (words: RegExp) => countHigh(sample.match(words)?.join("") ?? "") / countHigh(sample);
  const ranked = analyse(sampled).flatMap(({ name, confidence }) =>
    confidence > NO_EVIDENCE ? (CODE_PAGES[name] ?? []) : [],
  );
  const page =
    ranked.find(({ words }) => explains(words) > 0.6) ??
    Object.values(CODE_PAGES).find(
      ({ name, words }) => explains(words) > 0.75 && !iconv.decode(sampled, name).includes("\uFFFD"),
    );
  const name = SHIFT_JIS_KANA.test(sample) ? "Shift-JIS" : (page?.name ?? "Windows-1252");
  return {
    name,
    bomLength: 0,
    decode: (part) => iconv.decode(part, name),
    encode: (text) => iconv.encode(text, name),
  };
}

/** The words that have bytes outside ASCII, as Latin-1. The code around them would drown the evidence. */
function sampleWords(bytes: Buffer): string {
  const text = bytes.toString("latin1");
  let sample = "";
  for (const { 0: word, index } of text.matchAll(/(?:[\x80-\xff][@-~]?[A-Za-z]?){1,2000}/g)) {
    sample += `${/[A-Za-z]/.test(text.charAt(index - 1)) ? text[index - 1] : ""}${word} `;
    if (sample.length > SAMPLE_LENGTH) break;
  }
  return sample;
}
