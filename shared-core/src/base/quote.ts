// Makes any text one word of a command line.

/** For a POSIX shell, and for git's lists of settings, which need the quotes. */
export function singleQuote(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}

/** For a POSIX command line that a person reads: a plain word stays bare. */
export function quoteForShell(word: string): string {
  return /^[\w@%+:,./-]+$/.test(word) ? word : singleQuote(word);
}

/** PowerShell also takes typographic quotes for quotes. */
export function quoteForPowerShell(word: string): string {
  return `'${word.replace(/['\u2018-\u201b]/g, "$&$&")}'`;
}
