// Reads the secrets out of the environment and out of the files that hold them.
import stripJsonComments from "strip-json-comments";
import { parseJson } from "../../base/fallible.ts";
import type { ValueScope } from "../../workspace/secret-files.ts";
import { judgeValue, looksRandom } from "./judge-value.ts";
import { listKeyLines } from "./private-keys.ts";
import { listUrlCredentials } from "./shapes.ts";
import type { Secret } from "./value-set.ts";

type Setting = [name: string, value: string];

/** The credentials among some variables. */
export function findInEnvironment(env: NodeJS.ProcessEnv): Secret[] {
  return Object.entries(env).flatMap(([name, value = ""]) => judgeValue(name, value, "named"));
}

/** As in `.env`, INI, TOML, YAML, properties and shell files. A quoted value can span lines. */
const ASSIGNMENT =
  /(?<![\w.-])([\w.-]{1,100})["']?[ \t]*(?:=>?|:(?!\/\/))[ \t]*(?:"((?:\\[^]|[^"\\])*)"(?!\w)|'([^']*)'(?!\w)|([^\n]*))/g;
const OTHER_FORMS = [
  // Maven, then NuGet
  /<([\w.-]+)>([^<>\n]+)<\//g,
  /\bkey="([^"]+)"\s+value="([^"]*)"/g,
  // netrc, then Yarn 1
  /(?:^|\s)(password)[ \t]+"?([^\s"=:][^\s"]*)/g,
  /(_authToken|_auth|_password)"?[ \t]+"([^"]+)"/g,
];
const YAML_BLOCK = /^([ \t]*)([\w.-]+):[ \t]*[|>][+-]?\n((?:\1[ \t]+.*\n?)+)/gm;
const POSTGRES_PASSWORD = /^[^:\s#]+:(?:\d+|\*):[^:\n]+:[^:\n]+:(.+)$/gm;
const CERTIFICATE = /-----BEGIN (CERTIFICATE|PUBLIC KEY)[^]*?-----END/g;
const NAMES_A_THING = /(name|user|db|database)$/i;
const TOKEN = /[\w+/-]{16,}={0,2}/g;

function listAssignments(text: string): Setting[] {
  // npm puts the registry, whose port would read as an assignment, before the name.
  const matches = [...text.replace(/^\/\/\S*:(?=_)/gm, "").matchAll(ASSIGNMENT)];
  return matches.flatMap(([, name = "", doubled, single, bare = ""]): Setting[] => {
    const quoted = doubled ?? single;
    if (quoted === undefined) {
      // Programs differ on where a comment or the next command starts, so each reading counts.
      const value = bare.replace(/[ \t]#.*/, "").trim();
      if (value.startsWith("{") && !value.startsWith("{{"))
        return listAssignments(value.slice(1).replace(/\}.*/, "").replaceAll(", ", "\n"));
      const items = value.startsWith("[") ? [...value.matchAll(/"([^"]+)"(?!\s*[:=])/g)] : [];
      if (items.length > 0) return items.map(([, item = ""]) => [name, item]);
      const readings = [value, value.replace(/;$| (;|&&|\w+=).*/, ""), value.replace(/^`([^ ]*)`$/, "$1")];
      return [...new Set(readings)].map((reading) => [name, reading]);
    }
    const unescaped = quoted.replace(/\\([^])/g, (_, next: string) => (next === "n" ? "\n" : next));
    if (/^\s*\{\s*"/.test(unescaped)) return listJsonSettings(doubled ? unescaped : quoted);
    // Line by line, so that redaction keeps line numbers and covers a numbered listing.
    const lines = new Set([quoted, unescaped].flatMap((reading) => reading.split("\n")));
    return [...lines].map((line) => [name, line]);
  });
}

/** Each string and number in a JSON value. `names` are the properties that lead to it, innermost first. */
function listJsonValues(value: unknown, names: string[]): Setting[] {
  if (Array.isArray(value)) return value.flatMap((item) => listJsonValues(item, names));
  if (typeof value === "object" && value !== null)
    return Object.entries(value).flatMap(([name, item]) => listJsonValues(item, [name, names[0] ?? ""]));
  if (typeof value !== "string" && typeof value !== "number") return [];
  // Terraform keeps an output under `value`, and a generated password under `result`.
  const [name = "", parent = ""] = names;
  const owner = name === "value" ? parent : name === "result" ? "password" : name;
  return String(value)
    .split("\n")
    .map((line) => [owner, line]);
}

function listJsonSettings(text: string): Setting[] {
  const parsed = parseJson(stripJsonComments(text, { trailingCommas: true }));
  // Damaged JSON still reads as assignments.
  const settings = parsed === undefined ? listAssignments(text) : listJsonValues(parsed, []);
  const sensitive = text.matchAll(/"value":\s*"([^"\\]+)",\s*"type":\s*"string",\s*"sensitive":\s*true/g);
  return [...settings, ...[...sensitive].map(([, value = ""]): Setting => ["password", value])];
}

function listSettings(text: string): Setting[] {
  if (/^\s*(\/\/ .*\s*)*(\{|\[\s*[{"])/.test(text) && !text.trimStart().startsWith("{{"))
    return listJsonSettings(text);
  const others = OTHER_FORMS.flatMap((form) => [...text.matchAll(form)]);
  return [
    ...(text.trimStart().startsWith("<")
      ? []
      : listAssignments(text.replace(POSTGRES_PASSWORD, "password=$1"))),
    ...others.map(([, name = "", value = ""]): Setting => [name, value]),
    ...[...text.matchAll(YAML_BLOCK)].flatMap(([, , name = "", block = ""]) =>
      block.split("\n").flatMap((line): Setting[] => (/[=:]./.test(line) ? [] : [[name, line]])),
    ),
    // A file such as `master.key` holds nothing but the secret.
    ...(/^[^\s=:#]+=*$/.test(text.trim()) && !/^[A-Z_\d]+=$/.test(text.trim())
      ? [["secret", text] as Setting]
      : []),
  ];
}

/** The secrets in the text of a file that is known to hold some. */
export function findInSecretFile(content: string, scope: ValueScope): Secret[] {
  const text = content
    .replace(/^\ufeff/, "")
    .replace(/\r\n?/g, "\n")
    .replace(CERTIFICATE, "-----END");
  const passwords = listUrlCredentials(text).map((value): Setting => ["password", value]);
  const settings = [...listSettings(text), ...passwords].filter(
    ([, value]) => !/-----(BEGIN|END)/.test(value),
  );
  const judged = settings.map(([name, value]) => ({ name, value, secrets: judgeValue(name, value, scope) }));
  // In development a password is often the project's name, which the file then also gives as a user or database.
  const harmless = new Set(
    judged.flatMap(({ name, value, secrets }) =>
      secrets.length === 0 && NAMES_A_THING.test(name) ? value : [],
    ),
  );
  const found = judged.flatMap(({ name, secrets }) =>
    secrets.map((secret) =>
      harmless.has(secret.value) && !looksRandom(secret.value) ? { ...secret, name } : secret,
    ),
  );
  // These catch what has no name, such as an old key in a comment.
  const unnamed = scope === "all" ? (text.match(TOKEN) ?? []).filter(looksRandom) : [];
  const stray = unnamed.filter(
    (token) => /\d/.test(token) && !settings.some(([name, value]) => (name + value).includes(token)),
  );
  return [...found, ...[...stray, ...listKeyLines(text)].map((value) => ({ value }))];
}
