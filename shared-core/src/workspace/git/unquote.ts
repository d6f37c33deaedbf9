const ESCAPES: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

/** A file name as git prints it, read as Latin-1, without git's quotes and escapes. */
export function unquoteGitName(name: string): string {
  const unescape = (_: string, code: string) =>
    code.length === 3 ? String.fromCharCode(parseInt(code, 8)) : (ESCAPES[code] ?? code);
  const raw = name.startsWith('"') ? name.slice(1, -1).replace(/\\([0-7]{3}|.)/g, unescape) : name;
  return Buffer.from(raw, "latin1").toString();
}
