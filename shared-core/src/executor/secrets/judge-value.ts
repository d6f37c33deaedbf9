// Decides whether a setting's value is a secret, and whether it is distinctive enough to be hidden in any text.
import type { ValueScope } from "../../workspace/secret-files.ts";
import { listUrlCredentials } from "./shapes.ts";
import type { Secret } from "./value-set.ts";

const PASSWORD_NAME = /(^|_)(pass|pwd?|pin)($|_)|passw|passphrase|[a-z]pwd$/;
const KEY_NAME =
  /(^|_)((api|access|private|secret)?keys?|auth|authorization|credentials?|creds|pat|dsn|salt|extraheader)($|_)|secret|token(?!i[sz])/;
/** Names that end in one of these hold a setting, even if they begin like a credential's: `AUTH_DOMAIN`. */
const SETTING_WORDS = new Set(
  `path file dir folder root home sock url uri host hostname server domain endpoint address port
    region zone location name username user login email id type kind method provider driver engine prefix suffix header
    issuer audience scope mode model env environment stage profile level format version lang locale tz timezone
    algorithm alg enabled disabled required length size limit count timeout ttl expiry expires in seconds minutes days
    round db database schema table bucket queue topic project namespace cluster image tag branch repo title alias
    description deployment option opt arg flag feature origin helper`.split(/\s+/),
);
/** A value made only of these is a flag, a well-known default or a prompt to fill something in. */
const STOCK_WORDS = new Set(
  `true false yes no on off null none nil undefined default auto always never password passwd pass secret key api token
  access jwt auth db user admin root guest postgres mysql redis minio minioadmin test testing dev development local
  localhost production prod staging example sample dummy fake placeholder todo change changeme changeit me this in here
  my mysecretpassword oauth oauth2 oidc basic bearer sk 123 1234 12345 123456 12345678`.split(/\s+/),
);
const FILL_IN =
  /^<.*>$|^\[REDACTED:|^(\w{2,4}[_-])?(your|replace|insert|enter)[_ -]|^(\w{2,4}[_-])?(x{3,}|\*+|\.{3})$/i;
const REFERENCE = /\$\{[^}]*\}+|\$\(.*\)|\{\{.*\}\}|`.*`|\$[A-Z_][A-Z\d_]*(?![a-z])|^\$[a-z_]+$|%\w+%/g;
const DEFAULT_VALUE = /\$\{\w+:?[-=]([^}]+)\}/g;
const PATH = /^(~|\.\.?)[/\\]|^[A-Za-z]:[\\/]|^\/[A-Za-z][a-z\d_.-]*\/[\w./@: -]*$/;
const HOST = /^([\w.+-]+@)?(([a-z\d-]+\.)+[a-z]{2,12}|(\d{1,3}\.){3}\d{1,3}|localhost)(:\d{1,5}|\/\d\d?)?$/;
/** A number with its unit, a date or a colour. */
const QUANTITY = /^(-?[\d.]{1,7}[a-z]{0,3}|\d{4}-\d\d-\d\d[\w:.+-]{0,20}|#[\da-f]{3,8})$/i;
const URL_PARTS = /^[a-z][a-z\d+.:-]*:\/\/(?:[^/\s]*@)?([^/?#;\s]*)([^?#;\s]*)/i;
/** A pair in a connection string, a query or a list of options. */
const PAIR =
  /(?:^|[;&?,\s])-{0,2}([A-Za-z][\w.]*(?: [A-Za-z]+)?)=("[^"]*"|'[^']*'|[^;=]{1,200}(?=;|(?<=;.*)$)(?<!&.*)|[^;&\s=][^;&\s]*)/g;
const WORD = /^([A-Z]?[a-z]{1,19}|[A-Z]{1,15}|([A-Z]{1,4}|[a-z]{2,})?([A-Z][a-z]{2,})+)$/;

const splitWords = (value: string): string[] => value.split(/[\s_.,:;/\\@=+*()[\]<>"'|-]+/).filter(Boolean);

/** A word, a number, or a short mix of the two such as `4o` or `sqlite3`. */
function isWord(piece: string): boolean {
  if (/^\d{1,10}$|^[a-z\d]{1,5}$|^utf8mb\d$/i.test(piece)) return true;
  const letters = piece.replace(/^\d{1,4}|\d{1,4}[a-z]?$/, "");
  const isWordLike = WORD.test(letters) || /^[a-z]*[\xc0-\uffff][a-z\xc0-\uffff]*$/i.test(letters);
  return isWordLike && !/[b-df-hj-np-tv-xz]{5}/i.test(letters);
}

const readsAsWords = (value: string): boolean => splitWords(value).every(isWord);

/** Whether a text without spaces looks generated. */
export const looksRandom = (token: string): boolean => token.length >= 16 && !readsAsWords(token);

function classifyName(name: string): "password" | "key" | "setting" | "unknown" {
  const words = name
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .replace(/[\s.-]/g, "_")
    .toLowerCase();
  const last = words.slice(words.lastIndexOf("_") + 1);
  // The shell's `PWD` is a folder, and a connection string's `Pwd` is a password.
  const isFolder = name === "PWD" || name === "OLDPWD";
  if (isFolder || /(^|_)(max|min)_/.test(words)) return "setting";
  if (SETTING_WORDS.has(last) || SETTING_WORDS.has(last.replace(/s$/, ""))) return "setting";
  if (PASSWORD_NAME.test(words)) return "password";
  return KEY_NAME.test(words) ? "key" : "unknown";
}

/** An address is harmless. What authorizes in it is not: a password, or a token in its path as a webhook has. */
function judgeUrl(name: string, url: string, host: string, path: string, scope: ValueScope): Secret[] {
  const found = listUrlCredentials(url).flatMap((value) => judgeValue("password", value, scope));
  const isWebhook = /hook/i.test(name + host + path) && !/^(localhost|127\.)/.test(host);
  if (scope === "named" && !isWebhook) return found;
  const tokens = path.split("/").filter((piece) => piece.length >= 8 && !readsAsWords(piece));
  const isSecret = tokens.length > 0 || (isWebhook && /\d/.test(path.replace(/\/v\d+\b/, "")));
  return isSecret ? [...found, ...[url, ...tokens.filter(looksRandom)].map((value) => ({ value }))] : found;
}

function judgeCredential(name: string, value: string, isPassword: boolean): Secret {
  // Words need more length than other values before they are unlikely to occur by chance.
  const [forWords, forOthers] = isPassword ? [10, 6] : [12, 8];
  const shortest = /^[a-z_ -]+$/i.test(value) ? forWords : /^[\d.]+$/.test(value) ? 8 : forOthers;
  return value.length >= shortest ? { value } : { value, name };
}

function judgeUnnamed(name: string, value: string, isSetting: boolean): Secret[] {
  if (value.split(/[\s,]+/).every((item) => HOST.test(item) || QUANTITY.test(item))) return [];
  if (!readsAsWords(value)) return [value.length >= 8 ? { value } : { value, name }];
  const pieces = splitWords(value);
  const isPhrase = pieces.length <= 3 && pieces.every((piece) => /^\D{1,14}$/.test(piece));
  if (isSetting || isPhrase || /^[A-Z*].* |[,/]|^-/.test(value)) return [];
  // `Winter2024` and `correct-horse-battery-staple` are passwords. `gpt-4o-mini` is also found in code.
  return [value.length >= (pieces.length === 1 ? 10 : 16) ? { value } : { value, name }];
}

/** The secrets in one setting. A connection string or an address can hold several. */
export function judgeValue(name: string, given: string, scope: ValueScope): Secret[] {
  const kind = classifyName(name);
  const isCredential = kind === "password" || kind === "key";
  if (scope === "named" && !isCredential && !/[=@]|:\/\//.test(given)) return [];
  const value = given.trim().replace(/^(authorization: *)?(bearer|basic|token) +(?=\S+$)/i, "");
  const literal = value.replace(REFERENCE, "");
  const found = [...value.matchAll(DEFAULT_VALUE)].flatMap(([, text = ""]) => judgeValue(name, text, scope));
  const isStock = splitWords(literal.toLowerCase()).every((word) => STOCK_WORDS.has(word));
  if (isStock || FILL_IN.test(value) || PATH.test(value)) return found;

  const pairs = [...value.matchAll(PAIR)];
  for (const [, key = "", text = ""] of pairs)
    found.push(...judgeValue(key, text.replace(/^(["'])(.*)\1$/, "$2"), scope));
  const [, host, path = ""] = URL_PARTS.exec(value) ?? [];
  if (host !== undefined) {
    const addresses = value.split(/[\s,]+(?=\w+:\/\/)/);
    if (addresses.length === 1) return [...found, ...judgeUrl(name, value, host, path, scope)];
    return addresses.flatMap((address) => judgeValue(name, address, scope));
  }
  // Go's database drivers take an address without a scheme.
  if (/^\w+:.+@(tcp|unix)\(/.test(value))
    return [...found, ...judgeUrl(name, `db://${value}`, "", "", scope)];

  if (isCredential) return [...found, judgeCredential(name, value, kind === "password")];
  // Pairs were judged one by one, unless the `=` is only a character of a generated value.
  const isList = pairs.length > 1 || pairs.some(([, key = ""]) => key.length > 3 && readsAsWords(key));
  if (scope === "named" || isList || (literal !== value && readsAsWords(literal))) return found;
  return [...found, ...judgeUnnamed(name, value, kind === "setting")];
}
