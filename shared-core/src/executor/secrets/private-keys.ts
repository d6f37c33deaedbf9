// Finds the bodies of private keys line by line, so that line numbers hold and a part of a key is covered too.

/** A block may lack its end, when output was cut. */
const BLOCK = /-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY[^]{0,20000}?(?:-----END|(?=-----BEGIN)|$)/g;
const FULL_LINE = /(?<!\\)[A-Za-z0-9+/]{40,}={0,2}/g;
/** It can be as short as four characters. One under twelve has to end its line, or it could be a word of code. */
const LAST_LINE =
  /(?<=\\n|[^\\A-Za-z0-9+/])(?:[A-Za-z0-9+/]{12,39}={0,2}|(?:[A-Za-z0-9+/=]{4}){1,3}(?=[\r\n]|\\[nr]))(?=(?:\\[nr]|[\s\d"',+])*-----END$)/;
/** PEM has lines of 64 characters, OpenSSH of 70 and old PGP of 76. A diff puts a `+` in front. */
const LINE_OF_A_KEY =
  /(?:^|[^A-Za-z0-9+/]|\\n)\+?(?:[A-Za-z0-9+/]{6}){0,2}[A-Za-z0-9+/]{64}(?![A-Za-z0-9+/=])/g;

/** The lines of the private keys in a text. */
export function listKeyLines(text: string): string[] {
  return (text.match(BLOCK) ?? []).flatMap((block) => {
    const lines = block.match(FULL_LINE) ?? [];
    return lines.some((line) => /\d/.test(line))
      ? [...lines, ...(LAST_LINE.exec(block.slice(-200)) ?? [])]
      : [];
  });
}

/** Whether a text may show part of a private key without the marker that begins it. */
export function mayShowKeyLines(text: string): boolean {
  const lines = text.match(LINE_OF_A_KEY) ?? [];
  return (
    /-----END [A-Z0-9 ]*PRIVATE KEY/.test(text) ||
    lines.some((line) => /[G-Z]/.test(line) && /[g-z]/.test(line))
  );
}
