import type { ToolCallContent } from "@agentclientprotocol/sdk";
import { countShared } from "../base/count-shared.ts";
import { type DiffMeta, metaOf, withMeta } from "./meta.ts";

type DiffContent = Extract<ToolCallContent, { type: "diff" }>;

const CONTEXT_LINES = 3;

/** A diff without the unchanged lines at the start and end of its file. */
export function excerptDiff(diff: DiffContent): DiffContent {
  if (typeof diff.oldText !== "string" || metaOf<DiffMeta>(diff)) return diff;
  const [before, after] = [diff.oldText.split("\n"), diff.newText.split("\n")];
  const { head, tail } = countShared(before, after);
  const start = Math.max(0, head - CONTEXT_LINES);
  const dropped = Math.max(0, tail - CONTEXT_LINES);
  if (start === 0 && dropped === 0) return diff;
  const cut = (lines: string[]) =>
    lines.slice(start, lines.length - dropped).join("\n") + (dropped > 0 ? "\n" : "");
  return {
    ...diff,
    oldText: cut(before),
    newText: cut(after),
    ...withMeta<DiffMeta>({ startLine: start + 1 }),
  };
}
