import * as z from "zod";
import { StemError } from "../base/errors.ts";
import { countOf } from "../base/words.ts";
import { describeClosest } from "../workspace/closest-text.ts";
import { MOST_MATCHES, replaceLiteral, replaceRegex } from "../workspace/replace-text.ts";
import type { Edit } from "../workspace/text-document.ts";
import { lineAt, splitLines, toLineFeeds } from "../workspace/text-view.ts";
import { locate, type FileAccess } from "./file-access.ts";
import { editFile, openTarget, prepareChanges, requireText } from "./file-change.ts";
import { defineTool, type Tool } from "./tool.ts";

const NAMED_LINES = 20;

export function createSearchAndReplace(access: FileAccess): Tool {
  return defineTool({
    name: "search_and_replace",
    description:
      "Edit a file. search is its exact text, without line numbers, and must match once unless replaceAll.",
    tag: "edit",
    kind: "edit",
    schema: z.object({
      path: z.string(),
      search: z.string(),
      replace: z.string(),
      replaceAll: z.boolean().optional(),
      useRegex: z.boolean().optional(),
      caseSensitive: z.boolean().optional(),
    }),
    async prepare({ replaceAll, useRegex, caseSensitive = true, ...input }, context) {
      if (!input.search) {
        throw new StemError(
          "usage",
          "search is empty. Give the text to replace, or use insert_content or file_write.",
        );
      }
      const before = await openTarget(access, locate(access.paths, input.path), context);
      const document = await requireText(access, before, context.signal);
      const { text } = document;
      const restore = (written: string) => access.restoreSecrets(toLineFeeds(written), before.path);
      const search = restore(input.search);
      const found = useRegex
        ? replaceRegex(text, search, input.replace, { caseSensitive, restore })
        : replaceLiteral(text, search, restore(input.replace), caseSensitive);

      if (found.length === 0) {
        const advice = useRegex
          ? "Check the pattern, or leave out useRegex and copy the text exactly."
          : describeClosest(splitLines(text), splitLines(search));
        throw new StemError("failed", `search does not match ${before.name}. ${advice}`);
      }
      if (found.length > MOST_MATCHES) {
        throw new StemError(
          "too_large",
          `search matches more than ${MOST_MATCHES} times. Make it longer, or use a shell command.`,
        );
      }
      if (found.length > 1 && !replaceAll) {
        throw new StemError(
          "failed",
          `search matches ${found.length} times in ${before.name}, at ${nameLines(text, found)}. Add neighbouring lines to search and replace so that it matches once, or set replaceAll.`,
        );
      }
      const edits: Edit[] = [];
      for (const edit of found) if (edit.start >= (edits.at(-1)?.end ?? 0)) edits.push(edit);
      return prepareChanges(access, context, {
        title: `Edit ${before.name}`,
        summary: `Replaced ${countOf(edits.length, "match")} in ${before.name}, at ${nameLines(text, edits)}.`,
        changes: [await editFile(before, document, edits)],
      });
    },
  });
}

function nameLines(text: string, edits: Edit[]): string {
  const lines = [...new Set(edits.slice(0, NAMED_LINES).map((edit) => lineAt(text, edit.start)))];
  return `${lines.length === 1 ? "line" : "lines"} ${lines.join(", ")}${edits.length > NAMED_LINES ? " and on" : ""}`;
}
