// Finds the keys that vendors issue, with secretlint's rules.
import { rules } from "@secretlint/secretlint-rule-preset-recommend";

/** Keys that secretlint lacks, or knows in only some of their forms. */
const MORE_KEYS = new RegExp(
  `\\b(?:${[
    /sk-(?:ant|proj|svcacct|admin|or-v1)-[\w-]{32,}/,
    /sk-[A-Za-z0-9]{32,}/,
    /[sr]k_live_[A-Za-z0-9]{20,}/,
    /(?:AKIA|ASIA)[A-Z0-9]{16}\b/,
    /AIza[\w-]{35}/,
    /pypi-AgE[\w-]{50,}/,
    /(?<=discord(?:app)?\.com\/api\/webhooks\/\d+\/)[\w-]{60,}/,
  ]
    .map((shape) => shape.source)
    .join("|")})`,
  "g",
);

/**
 * The first four would hide a whole file, key or URL, where we hide only the secret in it. The last would let a
 * comment in the text switch redaction off.
 */
const UNUSED_RULES = /-(gcp|privatekey|basicauth|database-connection-string|filter-comments)$/;

/** Every key is a long word. Giving the rules only those spares them nearly all of ordinary text. */
const LONG_WORD = /(?<![\w+/.:-])[\w+/.:-]{20,}={0,2}/g;
/** Enough for the name that AWS's rule looks for in front of a key. */
const CONTEXT = 32;

/** The part of secretlint's interface that its rules use. Its own engine is asynchronous, and redaction is not. */
interface Rule {
  meta: { id: string };
  create(context: object, options: object): { file(source: { content: string; filePath: string }): void };
}

let reported: string[] = [];
let scanners: ReturnType<Rule["create"]>[] | undefined;

const context = {
  // A report's range is wrong in some rules, but each passes what it matched to its message.
  createTranslator: () => (_id: string, facts: Record<string, string>) =>
    facts.KEY ?? facts.TOKEN ?? facts.ID ?? facts.URL,
  report: ({ message = "" }) => reported.push(message),
};

export function listVendorKeys(text: string): string[] {
  // A key can follow an escape such as `\n` in a string, where there is no word boundary.
  const plain = text.replace(/\\[nrt]/g, "  ");
  const content = [...plain.matchAll(LONG_WORD)]
    .map(({ 0: word, index }) =>
      plain.slice(Math.max(0, index - (word.length === 40 ? CONTEXT : 1)), index + word.length),
    )
    .join("\n");
  if (content === "") return [];
  scanners ??= (rules as unknown as Rule[])
    .filter(({ meta }) => !UNUSED_RULES.test(meta.id))
    .map((rule) => rule.create(context, {}));
  reported = [];
  for (const scanner of scanners) scanner.file({ content, filePath: "output" });
  // Documentation has `xoxb-your-token`.
  const real = reported.filter((key) => /[\dA-Z]/.test(key) && key.length >= 20);
  return [...real, ...(content.match(MORE_KEYS) ?? [])];
}
