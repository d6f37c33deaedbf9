// Paths belong to the agent's machine, which may be Windows, whatever the page runs on.

export interface FileReference {
  path: string;
  line?: number;
}

const EXTENSIONS =
  /\.(?:[cm]?[jt]sx?|jsonc?|md|py|rs|go|java|kt|cs|cpp|cc|hpp|[ch]|rb|php|swift|s?css|html|vue|svelte|ya?ml|toml|xml|sql|sh|txt)$/i;
const REFERENCE = /^((?:[a-z]:)?[\p{L}\p{N}_@.+/\\[\]-]+\.[a-z]\w{0,9})(?:(?::|#L)(\d+)(?:[-–:]L?\d+)?)?$/iu;

export function baseName(path: string): string {
  return path.slice(Math.max(path.lastIndexOf("/"), path.lastIndexOf("\\")) + 1);
}

/** A folder's name, with as many of its parents as it takes to tell it from `others`. */
export function nameFolder(path: string, others: string[]): string {
  const tail = (of: string, count: number): string => of.split(/[/\\]/).slice(-count).join("/");
  const depth = path.split(/[/\\]/).length;
  let count = 1;
  while (count < depth && others.some((other) => other !== path && tail(other, count) === tail(path, count)))
    count++;
  return tail(path, count) || path;
}

export function relativePath(path: string, cwd: string): string {
  const inside = cwd && path.startsWith(cwd) && /[/\\]/.test(path.charAt(cwd.length));
  return inside ? path.slice(cwd.length + 1) : path;
}

export function resolvePath(path: string, cwd: string): string {
  return /^(?:[a-z]:)?[/\\]/i.test(path) ? path : `${cwd}/${path.replace(/^\.\//, "")}`;
}

export function toFileUri(path: string): string {
  const slashed = /^(?:[a-z]:|\\\\)/i.test(path) ? path.replaceAll("\\", "/") : path;
  const encoded = encodeURI(slashed).replace(/[?#]/g, encodeURIComponent);
  return `file:${encoded.startsWith("//") ? "" : encoded.startsWith("/") ? "//" : "///"}${encoded}`;
}

/** The file that a link names: a `file:` URI or a bare path, with an optional line. */
export function parseFileLink(link: string): FileReference | undefined {
  const [, target = "", line] = /^(.*?)(?:(?::|#L)(\d+)(?:[-:]L?\d+)?|#.*)?$/s.exec(link) ?? [];
  try {
    const path = decodeURIComponent(target.replace(/^file:\/\/(?:\/(?=[a-z]:)|(?=\/))/i, ""));
    // Opening a network share would send the user's credentials to it.
    if (!path || /^(?:[/\\]{2}|[a-z][\w+.-]+:)/i.test(path)) return undefined;
    return { path, line: line ? Number(line) : undefined };
  } catch {
    return undefined;
  }
}

/** The file that a piece of code names, as in `src/a.ts:12`. `console.log` is not one. */
export function parseFileReference(text: string): FileReference | undefined {
  const [, path, line] = (text.length < 300 && REFERENCE.exec(text)) || [];
  return path && (line || path.includes("/") || EXTENSIONS.test(path)) ? parseFileLink(text) : undefined;
}
