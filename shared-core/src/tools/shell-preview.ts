import type { ToolCallContent } from "@agentclientprotocol/sdk";
import { countOf } from "../base/words.ts";
import { fence, markdownContent } from "../protocol/markdown.ts";
import { makeVisible } from "../base/visible-text.ts";
import type { PreviewedChange } from "../shell/sandbox/preview.ts";
import { describeState, type Terminal } from "../shell/terminals.ts";
import { decodeText } from "../system/encoding.ts";
import type { PathPolicy } from "../workspace/path-policy.ts";

const MAX_DIFFS = 30;
const MAX_LISTED = 60;

/** A previewed command's totals, its output, the list of what it changed, and diffs of the text files. */
export async function showPreview(
  { terminal, changes }: { terminal: Terminal; changes: PreviewedChange[] },
  paths: PathPolicy,
): Promise<ToolCallContent[]> {
  const classify = paths.classifier();
  const files = changes.filter(({ path }) => !classify(path).git);
  const lines = files
    .slice(0, MAX_LISTED)
    .map(({ status, path, note }) => `${status} ${paths.display(path)}${note ? ` (${note})` : ""}`);
  if (files.length > MAX_LISTED) lines.push(`and ${files.length - MAX_LISTED} more`);
  if (files.length < changes.length)
    lines.push(`changed git's own data (${changes.length - files.length} files)`);

  const diffs: ToolCallContent[] = [];
  for (const { path, before, after } of files) {
    const { secret, hidden } = classify(path);
    if (diffs.length === MAX_DIFFS || secret || hidden || (!before && !after)) continue;
    const [oldText, newText] = [
      before ? await decodeText(before) : null,
      after ? await decodeText(after) : "",
    ];
    if (oldText !== undefined && newText !== undefined) diffs.push({ type: "diff", path, oldText, newText });
  }
  const output = terminal.log.summarise(0, () => "").trimEnd();
  const totals = ["created", "changed", "deleted"].flatMap((status) => {
    const count = files.filter((change) => change.status === status).length;
    return count > 0 ? `${countOf(count, "file")} ${status}` : [];
  });
  const summary = totals.join(", ") || (lines.length > 0 ? "only git's own data changed" : "no file changed");
  const text = [
    `Preview: ${summary}. It ran on a throwaway copy, without network: ${describeState(terminal)}.`,
    output && fence(output),
    lines.length > 0 && fence(makeVisible(lines.join("\n"))),
  ];
  return [markdownContent(text.filter(Boolean).join("\n")), ...diffs];
}
