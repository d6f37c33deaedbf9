import * as z from "zod";
import { StemError } from "../base/errors.ts";
import { countOf } from "../base/words.ts";
import { splitLines } from "../workspace/text-view.ts";
import { locate, type FileAccess } from "./file-access.ts";
import { openTarget, prepareChanges, rewriteFile, toContent } from "./file-change.ts";
import { defineTool, type Tool } from "./tool.ts";

export function createFileWrite(access: FileAccess): Tool {
  return defineTool({
    name: "file_write",
    description: "Create a file, or replace all of one that you have read.",
    tag: "edit",
    kind: "edit",
    schema: z.object({ path: z.string(), content: z.string() }),
    async prepare(input, context) {
      if (/[\\/]$/.test(input.path)) {
        throw new StemError(
          "usage",
          `${input.path} names a folder. Give a file's path; its folders are made for you.`,
        );
      }
      const before = await openTarget(access, locate(access.paths, input.path), context);
      const document = await rewriteFile(
        access,
        before,
        access.restoreSecrets(input.content, before.path),
        context,
      );
      return prepareChanges(access, context, {
        title: `${before.document ? "Write" : "Create"} ${before.name}`,
        summary: `${before.document ? "Replaced" : "Created"} ${before.name} (${countOf(splitLines(document.text).length, "line")}).`,
        changes: [{ before, after: toContent(document) }],
      });
    },
  });
}
