// Only shapes that ordinary code cannot have by accident.
const KEY_SHAPES = [
  /sk-(?:ant|proj|svcacct|admin|or-v1)-[\w-]{32,}/,
  /sk-[A-Za-z0-9]{32,}/,
  /[sr]k_live_[A-Za-z0-9]{20,}/,
  /gh[pousr]_[A-Za-z0-9]{36,}/,
  /github_pat_\w{60,}/,
  /glpat-[\w-]{20,}/,
  /xox[abprs]-\d+-[\w-]{20,}/,
  /(?:AKIA|ASIA)[A-Z0-9]{16}\b/,
  /AIza[\w-]{35}/,
  /gsk_[A-Za-z0-9]{48,}/,
  /npm_[A-Za-z0-9]{36}\b/,
  /hf_[A-Za-z0-9]{34}\b/,
  /pypi-AgE[\w-]{50,}/,
];
// A key can follow an escape such as `\n` in a string, where there is no word boundary.
const KEY = new RegExp(`(?:\\b|(?<=\\\\[nrt]))(?:${KEY_SHAPES.map((shape) => shape.source).join("|")})`, "g");
// The password runs to the last `@`, as URL parsers have it. A port before a query is none.
const URL_PASSWORD = /:\/\/[^\s:/"'`<>]{0,200}:(?!\d+[?#]\w+=)([^\s/"'`<>]{1,200})(?=@[\w[])/g;
const NOT_A_PASSWORD = /^([${*<]|%(?!\d[\da-f]))|[{}]|^(pass(word|wd)?|pwd|secret|token|x+|\[REDACTED:.*)$/i;
const PRIVATE_KEY = /-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY[^]{0,20000}?(?:-----END|$)/g;
// Line by line, so that line numbers hold and a numbered listing is covered too.
const KEY_LINE = /(?<!\\)[A-Za-z0-9+/]{40,}={0,2}/g;

const isKeyLine = (line: string): boolean => /\d/.test(line);

/** The lines of the private keys in a text. Once known, they are hidden without the markers around them. */
export function listKeyLines(text: string): string[] {
  return (text.match(PRIVATE_KEY) ?? []).flatMap((block) => block.match(KEY_LINE) ?? []).filter(isKeyLine);
}

/** Replaces unmistakable keys, passwords in URLs and the bodies of private keys. */
export function replaceShapes(text: string, replace: (secret: string) => string): string {
  return text
    .replace(PRIVATE_KEY, (block) =>
      block.replace(KEY_LINE, (line) => (isKeyLine(line) ? replace(line) : line)),
    )
    .replace(KEY, replace)
    .replace(URL_PASSWORD, (whole, password: string) =>
      NOT_A_PASSWORD.test(password) ? whole : whole.slice(0, -password.length) + replace(password),
    );
}
