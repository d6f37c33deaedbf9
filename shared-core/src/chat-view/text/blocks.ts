import { Lexer, type Token } from "marked";
import { orUndefined } from "../../base/fallible.ts";
import { makeVisible } from "../../base/visible-text.ts";

/** Text past this length is shown as it is: parsing it would hold up the page. */
export const LONGEST_MARKDOWN = 200_000;
/** The parser's time for one paragraph can grow with the square of its length. */
const LONGEST_PARAGRAPH = 6_000;

export interface Parsed {
  text: string;
  blocks: Token[];
}

/** Markdown's blocks. If the text extends the one parsed before, only the last blocks are parsed again. */
export function parseBlocks(source: string, before?: Parsed): Parsed {
  const text = makeVisible(source);
  // A blank line or a paragraph can still turn out to belong to the block before it.
  const settled = before && text.startsWith(before.text) ? before.blocks.slice(0, -3) : [];
  const prefix = settled.map(({ raw }) => raw).join("");
  // A link definition reaches every block, before it and after.
  const reusable = text.startsWith(prefix) && !/^[ >*+\d.-]*\[[^\]\n]{1,200}\]:/m.test(text);
  const blocks = reusable ? [...settled, ...lex(text.slice(prefix.length))] : lex(text);
  return { text, blocks };
}

class BoundedLexer extends Lexer {
  override inlineTokens(text: string, tokens: Token[] = []): Token[] {
    if (text.length <= LONGEST_PARAGRAPH) return super.inlineTokens(text, tokens);
    tokens.push({ type: "escape", raw: text, text });
    return tokens;
  }
}

function lex(text: string): Token[] {
  // Deep nesting can exhaust the stack.
  return orUndefined(() => new BoundedLexer({ gfm: true }).lex(text)) ?? [{ type: "code", raw: text, text }];
}
