import { readdirSync, readFileSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { isSecretFile } from "../../workspace/secret-files.ts";
import { listKeyLines } from "./shapes.ts";

const SHORTEST = 12;
const CREDENTIAL_NAME =
  /(^|[_.-])((api|access|private|secret)?keys?|auth|credentials?|pass|pwd|pat|dsn)($|[_.-])|secret|token(?!i[sz])|passw|passphrase/i;
// A credential's name often holds only its location, or a setting that goes with it.
const LOCATION_NAME =
  /^(old)?pwd$|[_.-](path|file|dir|sock|url|uri|host|domain|endpoint|region|(user)?name|id|type|method|provider|prefix|header|issuer|audience|scopes?)$/i;
const REFERENCE = /^\$(\{\w+\}|\(.*\)|[A-Z_]+)$/;
/** Settings that the agent has to read and edit, and that often hold a credential among the rest. */
const HOLDS_SOME = /^(\.envrc|\.npmrc|\.yarnrc\.yml|.*\.tfvars|secrets\.toml)$/i;

function isCredential(name: string, value: string): boolean {
  const words = name.replace(/([a-z])([A-Z])/g, "$1_$2");
  const isPath = /^(~|\.\.?)\/|^[A-Za-z]:\\|^\/[a-z][\w.-]*\/[\w./-]*$/.test(value);
  if (value.length < SHORTEST || isPath || REFERENCE.test(value)) return false;
  return CREDENTIAL_NAME.test(words) && !LOCATION_NAME.test(words);
}

/** The values of credential-named variables. */
export function findInEnvironment(env: NodeJS.ProcessEnv): string[] {
  return Object.entries(env).flatMap(([name, value = ""]) =>
    isCredential(name, value.trim()) ? value.trim() : [],
  );
}

const ASSIGNMENT =
  /([\w.-]{1,100})["']?[ \t]*[=:][ \t]*(?:"([^"\r\n]*)"|'([^'\r\n]*)'|([^\r\n]*?)(?:[ \t]+#.*)?[ \t]*$)/gm;

/** The credentials in a secret file: `.env`, INI, JSON and netrc assignments, and the lines of a private key. */
export function findInSecretFile(text: string): string[] {
  // npm puts the registry, whose port would read as an assignment, before the name.
  const found = [...text.replace(/^\/\/\S*:(?=_)/gm, "").matchAll(ASSIGNMENT)].flatMap(
    ([, name = "", ...forms]) => {
      const value = forms.find((form) => form !== undefined) ?? "";
      return isCredential(name, value) ? value : [];
    },
  );
  found.push(...(text.match(/(?<=\bpassword[ \t]+)\S{12,}/g) ?? []));
  if (text.includes("PRIVATE KEY")) found.push(...(text.match(/^[A-Za-z0-9+/]{20,}={0,2}$/gm) ?? []));
  return found;
}

const holdsValues = (path: string): boolean => isSecretFile(path) || HOLDS_SOME.test(basename(path));

const SKIPPED = /^(\..*|node_modules|vendor|target|dist|build|venv|__pycache__)$/;
const NEAR_FOLDERS = 150;
const LARGEST_FILE = 256 * 1024;

/** Reports the values in a workspace's secret files, reading each file again only when it has changed. */
export function watchSecretFiles(onValues: (values: string[]) => void): {
  look(folders: readonly string[], descend: boolean): void;
  /** For a file of any name, which counts only for the private keys in it. */
  lookInto(path: string): void;
} {
  const stamps = new Map<string, number>();

  function read(path: string): void {
    const find = holdsValues(path) ? findInSecretFile : listKeyLines;
    const stat = statSync(path, { throwIfNoEntry: false });
    if (!stat?.isFile() || stat.size > LARGEST_FILE || stamps.get(path) === stat.ctimeMs) return;
    // Without its zero bytes, the ASCII in a UTF-16 file reads like any other.
    onValues(find(readFileSync(path, "utf8").replaceAll("\0", "")));
    stamps.set(path, stat.ctimeMs);
  }

  const attempt = (action: () => void) => {
    try {
      action();
    } catch {
      // What we cannot read, the model's tools cannot either.
    }
  };

  return {
    lookInto: (path) => attempt(() => read(path)),
    // Breadth first and bounded, so that a huge tree costs no more than a small one.
    look(folders, descend) {
      const queue = [...folders];
      for (const folder of queue) {
        attempt(() => {
          for (const entry of readdirSync(folder, { withFileTypes: true })) {
            const path = join(folder, entry.name);
            if (!entry.isDirectory()) {
              if (holdsValues(path)) attempt(() => read(path));
            } else if (descend && queue.length < NEAR_FOLDERS && !SKIPPED.test(entry.name)) {
              queue.push(path);
            }
          }
        });
      }
    },
  };
}
