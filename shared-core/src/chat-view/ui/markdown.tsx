// Markdown becomes elements directly, never HTML, so no text from a model or a tool can be markup.
import type { MarkedToken, Token, Tokens } from "marked";
import { h, type ComponentChildren, type VNode } from "preact";
import { useMemo, useRef } from "preact/hooks";
import { makeVisible } from "../../base/visible-text.ts";
import { LONGEST_MARKDOWN, parseBlocks, type Parsed } from "../text/blocks.ts";
import { parseFileReference } from "../../client/text/paths.ts";
import { CodeBlock } from "./code.tsx";
import { Icon } from "./icon.tsx";
import { FileLink, Link } from "./links.tsx";

/** With `output`, long code that names no language shows its end first. */
export function Markdown({ text, output = false }: { text: string; output?: boolean }): VNode {
  const parsed = useRef<Parsed>(undefined);
  return useMemo(() => {
    if (text.length > LONGEST_MARKDOWN) return <CodeBlock text={makeVisible(text)} tail={output} />;
    parsed.current = parseBlocks(text, parsed.current);
    return (
      <div class="markdown">
        {parsed.current.blocks.map((token) => (
          <Block token={token} output={output} />
        ))}
      </div>
    );
  }, [text, output]);
}

function Block({ token, output }: { token: Token; output: boolean }): VNode {
  return useMemo(() => {
    if (token.type !== "code" || !output) return <>{draw(token)}</>;
    const { text, lang } = token as Tokens.Code;
    return <CodeBlock text={text} language={lang} tail={!lang || lang === "text"} />;
  }, [token, output]);
}

const MAX_DEPTH = 40;

function draw(anyToken: Token, depth = 0, linked = false): ComponentChildren {
  if (depth > MAX_DEPTH) return anyToken.raw;
  const token = anyToken as MarkedToken;
  const all = (tokens: Token[], inLink = linked): ComponentChildren =>
    tokens.map((child) => draw(child, depth + 1, inLink));
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "paragraph":
      return <p>{all(token.tokens)}</p>;
    case "heading":
      return h(`h${Math.min(token.depth + 2, 6)}`, null, all(token.tokens));
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, all(token.tokens));
    case "br":
    case "hr":
      return h(token.type, null);
    case "code":
      return <CodeBlock text={token.text} language={token.lang?.split(/[\s:]/)[0]} />;
    case "list":
      return token.ordered ? (
        <ol start={Number(token.start)}>{all(token.items)}</ol>
      ) : (
        <ul>{all(token.items)}</ul>
      );
    case "list_item":
      return <li class={token.task ? "task" : undefined}>{all(token.tokens)}</li>;
    case "checkbox":
      return (
        <span role="img" aria-label={token.checked ? "Done" : "To do"}>
          <Icon name={token.checked ? "done" : "circle"} />
        </span>
      );
    case "table": {
      const cells = (row: Tokens.TableCell[]): ComponentChildren =>
        row.map(({ header, align, tokens }) => h(header ? "th" : "td", { class: align }, all(tokens)));
      return (
        <div class="table" tabIndex={0}>
          <table>
            <thead>
              <tr>{cells(token.header)}</tr>
            </thead>
            <tbody>
              {token.rows.map((row) => (
                <tr>{cells(row)}</tr>
              ))}
            </tbody>
          </table>
        </div>
      );
    }
    case "codespan":
      return (
        <FileLink file={linked ? undefined : parseFileReference(token.text)}>
          <code>{token.text}</code>
        </FileLink>
      );
    case "link":
      return <Link href={token.href}>{all(token.tokens, true)}</Link>;
    case "image":
      // Loading it would tell its server whatever the model put in the address.
      return linked ? (
        makeVisible(token.text)
      ) : (
        <Link href={token.href}>{makeVisible(token.text) || "image"}</Link>
      );
    case "text":
      if (token.tokens) return all(token.tokens);
      return linked ? decodeEntities(token.text) : linkLines(decodeEntities(token.text));
    case "escape":
      return token.text;
    case "html":
      if (/^<br\s*\/?>$/i.test(token.raw)) return <br />;
      return token.block ? <p class="verbatim">{token.raw.trimEnd()}</p> : token.raw;
  }
}

/** Links `src/a.ts:12` in running text. Without a line number, a name is too easily something else. */
function linkLines(text: string): ComponentChildren {
  return text
    .split(/(?<![\w./@:-])([\w./@-]{1,200}\.[a-z]{1,6}:\d+(?:-\d+)?)/i)
    .map((part, index) => (index % 2 ? <FileLink file={parseFileReference(part)}>{part}</FileLink> : part));
}

/** The parser decodes numeric references itself, so either kind can bring back a hidden character. */
function decodeEntities(text: string): string {
  const decode = (entity: string): string =>
    new DOMParser().parseFromString(`<p>${entity}`, "text/html").body.textContent;
  return makeVisible(text.replace(/&\w{1,32};/g, decode));
}
