import type { Position } from "vscode-languageserver-protocol";
import { StemError } from "../../base/errors.ts";
import { shortenLine } from "../../workspace/shorten-line.ts";
import type { Outline } from "./replies.ts";

/** A position as the model gives it. `line` and `character` count from 1, and a character is a code point. */
export interface Pointer {
  line?: number;
  character?: number;
  query?: string;
}

const NAME_PART = String.raw`[\p{L}\p{N}_$]`;

/** `Cart.total()` and `Cart::total` both mean `total`. */
export function lastName(query: string): string {
  return (
    query
      .replace(/\(.*/s, "")
      .match(new RegExp(`${NAME_PART}+`, "gu"))
      ?.at(-1) ?? ""
  );
}

function findName(line: string, name: string, from = 0): number {
  const pattern = new RegExp(`(?<!${NAME_PART})${name.replaceAll("$", "\\$")}(?!${NAME_PART})`, "gu");
  pattern.lastIndex = from;
  return pattern.exec(line)?.index ?? -1;
}

export function startOf(symbol: Outline): Position | undefined {
  return (symbol.selectionRange ?? symbol.location?.range)?.start;
}

export function flatten(symbols: Outline[], parent?: string): Outline[] {
  return symbols.flatMap((symbol) => [
    { containerName: parent, ...symbol },
    ...flatten(symbol.children ?? [], symbol.name),
  ]);
}

/** The symbols that a query such as `total` or `Cart.total` names exactly. */
export function matchSymbols(symbols: Outline[], query: string): Outline[] {
  const name = lastName(query);
  const owner = lastName(query.slice(0, query.lastIndexOf(name)));
  // gopls names a method `(*Cart).Total`.
  const named = symbols.filter((symbol) => lastName(symbol.name.replace(/^\(.*?\)/, "")) === name);
  const owned = named.filter(
    (symbol) => owner && findName(`${symbol.containerName} ${symbol.name}`, owner) >= 0,
  );
  return owned.length > 0 ? owned : named;
}

/**
 * The LSP position, in UTF-16 units, for a pointer. Models count columns badly, so a name in `query` beats
 * `character`, and either of them or the line may be left out.
 */
export async function resolvePosition(
  lines: string[],
  { line, character, query }: Pointer,
  listSymbols: () => Promise<Outline[]>,
): Promise<Position> {
  const name = lastName(query ?? "");
  if (line === undefined) {
    if (!query || !name) throw new StemError("usage", "Give line, or the symbol's name as query.");
    const [declared] = matchSymbols(flatten(await listSymbols()), query);
    // A declaration may start with its comment or its decorators.
    const from = (declared && startOf(declared)?.line) ?? 0;
    const found = lines.findIndex((text, index) => index >= from && findName(text, name) >= 0);
    if (found < 0) throw new StemError("usage", `"${shortenLine(name, 80)}" does not occur in this file.`);
    return { line: found, character: findName(lines[found] ?? "", name) };
  }

  const text = lines[line - 1];
  if (text === undefined)
    throw new StemError("usage", `There is no line ${line}: the file has ${lines.length}.`);
  const at = (offset: number) => ({ line: line - 1, character: offset });
  const mismatch = (fault: string) =>
    new StemError("usage", `Line ${line} ${fault}. It reads: ${shortenLine(text, 200)}`);
  const points = Array.from(text);
  const offset = points.slice(0, (character ?? 1) - 1).join("").length;
  if (name) {
    const near = findName(text, name, Math.max(0, offset - name.length));
    const found = near >= 0 ? near : findName(text, name);
    if (found < 0) throw mismatch(`does not hold "${shortenLine(name, 80)}"`);
    return at(found);
  }
  if (character !== undefined) {
    if (character > points.length + 1) throw mismatch(`has only ${points.length} characters`);
    return at(offset);
  }
  const declared = flatten(await listSymbols()).find((symbol) => startOf(symbol)?.line === line - 1);
  if (!declared) throw mismatch("declares nothing, so give character, or the symbol's name as query");
  return at(Math.max(0, findName(text, lastName(declared.name))));
}
