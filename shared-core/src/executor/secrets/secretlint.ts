// Runs secretlint's rules. It is built as a file of its own, which `vendor-keys.ts` loads when it is first needed.
import { rules } from "@secretlint/secretlint-rule-preset-recommend";

/**
 * The first four would hide a whole file, key or URL, where we hide only the secret in it. The last would let a
 * comment in the text switch redaction off.
 */
const UNUSED_RULES = /-(gcp|privatekey|basicauth|database-connection-string|filter-comments)$/;

/** The part of secretlint's interface that its rules use. Its own engine is asynchronous, and redaction is not. */
interface Rule {
  meta: { id: string };
  create(context: object, options: object): { file(source: { content: string; filePath: string }): void };
}

let reported: string[] = [];

const context = {
  // A report's range is wrong in some rules, but each passes what it matched to its message.
  createTranslator: () => (_id: string, facts: Record<string, string>) =>
    facts.KEY ?? facts.TOKEN ?? facts.ID ?? facts.URL,
  report: ({ message = "" }) => reported.push(message),
};

const scanners = (rules as unknown as Rule[])
  .filter(({ meta }) => !UNUSED_RULES.test(meta.id))
  .map((rule) => rule.create(context, {}));

/** The keys that the rules find in a text. */
export function findKeys(content: string): string[] {
  reported = [];
  for (const scanner of scanners) scanner.file({ content, filePath: "output" });
  // Documentation has `xoxb-your-token`.
  return reported.filter((key) => /[\dA-Z]/.test(key) && key.length >= 20);
}
