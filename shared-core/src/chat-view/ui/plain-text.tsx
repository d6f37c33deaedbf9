import type { ComponentChildren, VNode } from "preact";
import { makeVisible } from "../../base/visible-text.ts";
import { parseFileReference } from "../../client/text/paths.ts";
import { FileLink, Link } from "./links.tsx";

const CODE_OR_ADDRESS = /(`[^`\n]+`|https?:\/\/[^\s"<>`]*[^\s"<>`.,:;!?)'])/;

function draw(part: string): ComponentChildren {
  if (!part.startsWith("`")) return <Link href={part}>{part}</Link>;
  const code = part.slice(1, -1);
  return (
    <FileLink file={parseFileReference(code)}>
      <code>{code}</code>
    </FileLink>
  );
}

/** A notice or an error. It quotes paths, commands and other programs, which Markdown would alter or hide. */
export function PlainText({ text }: { text: string }): VNode {
  return (
    <div class="markdown">
      {makeVisible(text)
        .split("\n\n")
        .map((paragraph) => (
          <p class="verbatim">
            {paragraph.split(CODE_OR_ADDRESS).map((part, index) => (index % 2 ? draw(part) : part))}
          </p>
        ))}
    </div>
  );
}
