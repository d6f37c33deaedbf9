import { createHmac, randomBytes } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ensureHome } from "../../config/home.ts";
import { StemError } from "../../base/errors.ts";
import { isWithin, type PathPolicy } from "../../workspace/path-policy.ts";
import { findInEnvironment, watchSecretFiles } from "./known-values.ts";
import { replaceShapes } from "./shapes.ts";

const PLACEHOLDER = /\[REDACTED:[0-9a-f]{12}\]/g;

export interface Redactor {
  /** `/redact off` clears this. Provider keys stay hidden even then. */
  enabled: boolean;
  addProviderKey(key: string): void;
  /** Learns secrets that are in neither the environment nor a secret file. */
  learn(values: string[]): void;
  /** Learns the secret files near the top of the workspace. */
  lookAround(): void;
  /** Learns the secret files beside a path and in the folders above it. */
  lookNear(path: string): void;
  /** Learns the private keys in a file that a command names, since it may print only their middle. */
  lookInto(path: string): void;
  redact(text: string): string;
  /** As `redact`, whatever `/redact` says. Without `everything` it hides only provider keys. */
  hide(text: string, everything: boolean): string;
  /** Redacts every string in a JSON value, except the data of images. */
  redactAll<T>(value: T): T;
  /** Turns placeholders back into their values. Throws unless each came from this file. */
  restore(text: string, path: string): string;
  /** Throws if a placeholder would end up somewhere that cannot turn it back. */
  refusePlaceholders(text: string): void;
}

// Keyed, so that a provider cannot test guesses at a weak password against its placeholder.
function loadKey(home: string): Buffer {
  const path = join(home, "redaction-v1.key");
  ensureHome(home);
  try {
    writeFileSync(path, randomBytes(32), { flag: "wx", mode: 0o600 });
  } catch (error) {
    if (!existsSync(path)) throw error;
  }
  return readFileSync(path);
}

function matchAny(values: Set<string>): RegExp | undefined {
  const longestFirst = [...values].sort((a, b) => b.length - a.length);
  const escaped = longestFirst.map((value) => value.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return values.size > 0 ? new RegExp(escaped.join("|"), "g") : undefined;
}

export function createRedactor({ paths, env }: { paths: PathPolicy; env: NodeJS.ProcessEnv }): Redactor {
  const providerKeys = new Set<string>();
  const known = new Set<string>();
  const issued = new Map<string, string>();
  let patterns: { all?: RegExp; providerKeys?: RegExp } | undefined;
  let key: Buffer | undefined;

  const learn = (values: string[]) => {
    for (const value of values) known.add(value);
    if (values.length > 0) patterns = undefined;
  };
  const files = watchSecretFiles(learn);
  const visited = new Set<string>();
  learn(findInEnvironment(env));

  function placeholderFor(secret: string): string {
    key ??= loadKey(paths.home);
    const placeholder = `[REDACTED:${createHmac("sha256", key).update(secret).digest("hex").slice(0, 12)}]`;
    issued.set(placeholder, secret);
    return placeholder;
  }

  function hide(text: string, everything: boolean): string {
    patterns ??= { all: matchAny(known), providerKeys: matchAny(providerKeys) };
    const pattern = everything ? patterns.all : patterns.providerKeys;
    const partly = pattern ? text.replace(pattern, placeholderFor) : text;
    return everything ? replaceShapes(partly, placeholderFor) : partly;
  }

  const redactor: Redactor = {
    enabled: true,
    learn,
    hide,
    addProviderKey(value) {
      // Local servers take any word as a key, and hiding "ollama" everywhere would help nobody.
      if (value.length < 8 || /^[a-z-]{1,11}$/.test(value) || providerKeys.has(value)) return;
      providerKeys.add(value);
      learn([value]);
    },
    lookAround() {
      visited.clear();
      files.look(paths.roots, true);
    },
    lookNear(path) {
      const folders = [path];
      for (let folder = dirname(path); !visited.has(folder); folder = dirname(folder)) {
        visited.add(folder);
        folders.push(folder);
        if (!isWithin(paths.root, dirname(folder))) break;
      }
      files.look(folders, false);
    },
    lookInto: (path) => files.lookInto(path),
    redact: (text) => hide(text, redactor.enabled),
    redactAll<T>(value: T): T {
      if (typeof value === "string") return redactor.redact(value) as T;
      if (Array.isArray(value)) return value.map((item: unknown) => redactor.redactAll(item)) as T;
      if (typeof value !== "object" || value === null) return value;
      const isData = (name: string) => "mimeType" in value && (name === "data" || name === "blob");
      return Object.fromEntries(
        Object.entries(value).map(([name, item]) => [name, isData(name) ? item : redactor.redactAll(item)]),
      ) as T;
    },
    restore(text, path) {
      if (!text.includes("[REDACTED:")) return text;
      const content = existsSync(path) ? readFileSync(path, "utf8").replaceAll("\0", "") : "";
      // Redacting the file names its own placeholders, also those handed out before a restart.
      const own = hide(content, true);
      return text.replace(PLACEHOLDER, (placeholder) => {
        if (own.includes(placeholder))
          return content.includes(placeholder) ? placeholder : (issued.get(placeholder) ?? placeholder);
        throw new StemError(
          "refused",
          `${placeholder} stands for a secret that is not in ${paths.display(path)}, so it cannot be written there. Refer to an environment variable instead, or ask the user to put the value in.`,
        );
      });
    },
    refusePlaceholders(text) {
      const [placeholder] = text.match(PLACEHOLDER) ?? [];
      if (!placeholder) return;
      throw new StemError(
        "refused",
        `${placeholder} stands for a secret, and works only in an edit of the file that it came from. Refer to its variable or file instead.`,
      );
    },
  };
  return redactor;
}
