// Finds the keys that vendors issue.
import { createRequire } from "node:module";
import { locateAsset } from "../../system/assets.ts";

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

/** Every key is a long word. Giving the rules only those spares them nearly all of ordinary text. */
const LONG_WORD = /(?<![\w+/.:-])[\w+/.:-]{20,}={0,2}/g;
/** Enough for the name that AWS's rule looks for in front of a key. */
const CONTEXT = 32;

/** Most long words are paths, whose parts are shorter than any key that secretlint knows. */
const MAY_HOLD_KEY = /[\w+-]{24}|(?<![\w+/.-])[A-Za-z\d+/]{40}/;

let secretlint: typeof import("./secretlint.ts") | undefined;

function runSecretlint(content: string): string[] {
  // Redaction is synchronous, so `import()` cannot keep the rules off the start-up path.
  secretlint ??= createRequire(import.meta.url)(
    locateAsset("secretlint.js"),
  ) as typeof import("./secretlint.ts");
  return secretlint.findKeys(content);
}

export function listVendorKeys(text: string): string[] {
  // A key can follow an escape such as `\n` in a string, where there is no word boundary.
  const plain = text.replace(/\\[nrt]/g, "  ");
  const content = [...plain.matchAll(LONG_WORD)]
    .map(({ 0: word, index }) =>
      plain.slice(Math.max(0, index - (word.length === 40 ? CONTEXT : 1)), index + word.length),
    )
    .join("\n");
  return [...(MAY_HOLD_KEY.test(content) ? runSecretlint(content) : []), ...(content.match(MORE_KEYS) ?? [])];
}
