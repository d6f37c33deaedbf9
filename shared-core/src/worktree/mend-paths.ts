// Installed dependencies name the folder that they were installed in. In a copy they have to name the copy, or a test
// would run the original's code and an install would write there.
import { delimiter, isAbsolute, join, relative } from "node:path";
import { readSmallFile } from "../system/look-up.ts";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { ContentBlock } from "@agentclientprotocol/sdk";
import { orUndefined } from "../base/fallible.ts";
import { childrenOf } from "../workspace/journal/storage.ts";
import { followLinks, isWithin } from "../workspace/path-policy.ts";

/** The tops of the original and of its copy. */
export interface Move {
  from: string;
  to: string;
}

/** Scripts with the interpreter's path, editable installs, and the records of package managers and build tools. */
const NAMES_ITS_FOLDER =
  /(^|\/)((\.?bin|Scripts)\/[^/]+|pyvenv\.cfg|[^/]+\.(pth|egg-link)|_[^/]*editable[^/]*\.py|direct_url\.json|\.modules\.yaml|\.pnpm-workspace-state[^/]*|project\.assets\.json|package_config\.json)$/;

export const mayNameItsFolder = (name: string): boolean => NAMES_ITS_FOLDER.test(name);

/** The same place in the copy. A path outside the original stays as it is. */
export function movePath({ from, to }: Move, path: string): string {
  return isAbsolute(path) && isWithin(from, path) ? join(to, relative(from, path)) : path;
}

/** An editor attaches the checkout's files, and the model has to be led to their copies. */
export function moveAttachment(move: Move, block: ContentBlock): ContentBlock {
  function moveUri(uri: string): string {
    const path = uri.startsWith("file:") ? orUndefined(() => followLinks(fileURLToPath(uri))) : undefined;
    return path && isWithin(move.from, path)
      ? pathToFileURL(movePath(move, path)).href + new URL(uri).hash
      : uri;
  }
  if (block.type === "resource_link") return { ...block, uri: moveUri(block.uri) };
  if (block.type !== "resource") return block;
  return { ...block, resource: { ...block.resource, uri: moveUri(block.resource.uri) } };
}

/** Undefined for a binary file, and for one that does not name the original. */
export function mendText({ from, to }: Move, bytes: Buffer): Buffer | undefined {
  if (bytes.includes(0)) return undefined;
  const raw = (text: string) => Buffer.from(text).toString("latin1");
  // As it is, in a string of JSON or Python, and in a URL.
  const spell = (path: string) => [path, path.replaceAll("\\", "\\\\"), encodeURI(path)].map(raw);
  const [olds, news] = [spell(from), spell(to)];
  const choices = olds.map((old) =>
    old.replace(/[^\w/]/g, (sign) => `[${/[\\\]^]/.test(sign) ? "\\" : ""}${sign}]`),
  );
  const text = bytes.toString("latin1");
  const pattern = new RegExp(`(?<![\\w.-])(${choices.join("|")})(?![\\w.-])`, "g");
  const mended = text.replace(pattern, (old) => news[olds.indexOf(old)]!);
  return mended === text ? undefined : Buffer.from(mended, "latin1");
}

const SEARCH_PATHS = /^(PATH|PYTHONPATH|NODE_PATH|VIRTUAL_ENV|CONDA_PREFIX|CARGO_TARGET_DIR|PWD)$/i;

/** The environment for commands in the copy, for a user who has activated the project's virtualenv. */
export function mendEnvironment(move: Move, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const mended = { ...env };
  for (const [name, value = ""] of Object.entries(env)) {
    if (SEARCH_PATHS.test(name))
      mended[name] = value
        .split(delimiter)
        .map((path) => movePath(move, path))
        .join(delimiter);
  }
  // A virtualenv outside the project is not copied. Python looks in PYTHONPATH before its editable installs.
  const outside = [env.VIRTUAL_ENV, env.CONDA_PREFIX].filter((path) => path && !isWithin(move.from, path));
  const editable = outside
    .flatMap((path) => [join(path!, "Lib"), ...childrenOf(join(path!, "lib"))])
    .flatMap((folder) => childrenOf(join(folder, "site-packages")))
    .flatMap(listEditableFolders)
    .filter((path) => isAbsolute(path) && isWithin(move.from, path))
    .map((path) => movePath(move, path));
  if (editable.length > 0)
    mended.PYTHONPATH = [...new Set([mended.PYTHONPATH || [], editable].flat())].join(delimiter);
  return mended;
}

/** The folders from which a file in `site-packages` makes Python import. */
function listEditableFolders(file: string): string[] {
  if (file.endsWith(".pth")) return readSmallFile(file).split(/\r?\n/);
  if (!/__editable__.*finder\.py$/.test(file)) return [];
  const mapping = /^MAPPING.*/m.exec(readSmallFile(file))?.[0] ?? "";
  return [...mapping.matchAll(/: '([^']+)'/g)].map(([, path]) => join(path!, ".."));
}
