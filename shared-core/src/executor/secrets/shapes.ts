// Secrets that are known by their shape alone. Only shapes that ordinary code cannot have by accident belong here.
import { listKeyLines } from "./private-keys.ts";
import { createValueSet } from "./value-set.ts";
import { listVendorKeys } from "./vendor-keys.ts";

// The password runs to the last `@`, as URL parsers have it. A port before a query is none.
const URL_PASSWORD = /:\/\/[^\s:/"'`<>]{0,200}:(?!\d+[?#]\w+=)([^\s/"'`<>]{1,200})(?=@[\w[])/g;
/** Git hosts also take a token as the user name. */
const URL_TOKEN = /(?<=https?):\/\/(?=[\w-]*\d)(?=[\w-]*[A-Za-z])([\w-]{20,200})(?=(?::[\w-]*)?@\w)/g;
const CONNECTION_PASSWORD =
  /; ?(?:Password|Pwd|AccountKey|SharedAccessKey)=(?<=\b(?:Server|Host|Data Source|Endpoint|AccountName)=[^\n"]{0,300})([^\s;"'`<]{1,200})/g;
const AUTHORIZATION = /\bAuthorization: ?(?:Basic|Bearer|token) (?=[\w.+/-]*\d)([\w.+/-]{24,}={0,2})/gi;
const NOT_A_PASSWORD =
  /^([${*<]|%(?!\d[\da-f]))|[{}]|^(pass(word|wd)?|pwd|secret|token|postgres|guest|changeme|x+|x-oauth-basic|\.+|\[REDACTED:.*)$/i;

/** The passwords and tokens in front of the hosts of a text's URLs. */
export function listUrlCredentials(text: string): string[] {
  const matches = [URL_TOKEN, URL_PASSWORD].flatMap((pattern) => [...text.matchAll(pattern)]);
  return matches.map(([, value = ""]) => value).filter((value) => !NOT_A_PASSWORD.test(value));
}

/** Replaces vendors' keys, the bodies of private keys, and credentials in URLs, connection strings and headers. */
export function replaceShapes(text: string, replace: (secret: string) => string): string {
  const keys = [...listKeyLines(text), ...listVendorKeys(text)];
  let result = text;
  if (keys.length > 0) {
    const found = createValueSet();
    for (const value of keys) found.add({ value });
    result = found.replace(text, replace);
  }
  // These can be as short as a word, so they are replaced only where they stand.
  for (const pattern of [URL_TOKEN, URL_PASSWORD, CONNECTION_PASSWORD, AUTHORIZATION]) {
    result = result.replace(pattern, (whole, value: string) =>
      NOT_A_PASSWORD.test(value) ? whole : whole.slice(0, -value.length) + replace(value),
    );
  }
  return result;
}
