// Turns a patch into file changes. It is loaded at the first `apply_patch`, which most models never call.
import { StemError } from "../base/errors.ts";
import { assertEditableSize, type FileChange, type Snapshot } from "../workspace/file-store.ts";
import { parsePatch } from "../workspace/patch/parse-patch.ts";
import { placeHunks } from "../workspace/patch/place-hunks.ts";
import { applyEdits } from "../workspace/text-document.ts";
import { explainMissing, locate, type FileAccess } from "./file-access.ts";
import { openTarget, requireText, rewriteFile, toContent } from "./file-change.ts";
import type { PrepareContext } from "./tool.ts";

/** One change for each path. A path that the patch names again continues from its earlier result. */
export async function planPatch(
  access: FileAccess,
  patch: string,
  context: PrepareContext,
): Promise<FileChange[]> {
  const { paths, restoreSecrets } = access;
  const files = parsePatch(patch);
  const planned = new Map<string, FileChange>();

  async function view(path: string): Promise<{ before: Snapshot; now: Snapshot }> {
    const change = planned.get(path);
    const before = change?.before ?? (await openTarget(access, path, context));
    if (!change) return { before, now: before };
    const { bytes, document } = change.after ?? {};
    return { before, now: { path, name: before.name, stat: change.after && before.stat, bytes, document } };
  }

  async function move(source: Snapshot, after: NonNullable<FileChange["after"]>, to: string): Promise<void> {
    const { before, now } = await view(to);
    if (now.stat ?? now.bytes ?? now.document) {
      throw new StemError(
        "refused",
        `Cannot move ${source.name} to ${now.name}, which exists. Delete it first, or choose another name.`,
      );
    }
    const earlier = planned.get(source.path);
    const mode = earlier?.after?.mode ?? source.stat?.mode;
    planned.set(source.path, { before: source });
    planned.set(to, { before, after: { ...after, mode }, source: earlier?.source ?? source });
  }

  for (const file of files) {
    const takesEntry = file.type === "delete" || (file.type === "update" && file.moveTo);
    const path = locate(paths, file.path, takesEntry ? "resolveEntry" : "resolve");
    const { before, now } = await view(path);
    if (now.stat?.isSymbolicLink() && file.type !== "delete") {
      throw new StemError("refused", `${now.name} is a link. Move it with a shell command.`);
    }

    if (file.type === "delete") {
      if (!now.stat && !now.bytes) throw await explainMissing(paths, path, context.signal);
      // It could not be put back if a later step failed.
      if (files.length > 1) assertEditableSize(now.name, now.stat?.size ?? 0);
      planned.set(path, { before });
    } else if (file.type === "add") {
      // Deleting a file and adding it again is an overwrite, and is held to the same rule.
      const document = await rewriteFile(access, before, restoreSecrets(file.content, path), context);
      planned.set(path, {
        before,
        after: { ...toContent(document), mode: file.executable ? 0o755 : undefined },
      });
    } else {
      let after = now.bytes && { bytes: now.bytes, document: now.document };
      if (file.hunks.length > 0 || !after) {
        const document = await requireText(access, now, context.signal);
        const hunks = file.hunks.map((hunk) => ({
          ...hunk,
          anchors: hunk.anchors.map((anchor) => restoreSecrets(anchor, path)),
          lines: hunk.lines.map(({ sign, text }) => ({ sign, text: restoreSecrets(text, path) })),
        }));
        const edited = await applyEdits(document, placeHunks(document.text, hunks, now.name), now.name);
        after = { bytes: edited.bytes, document: edited };
      }
      const to = file.moveTo ? locate(paths, file.moveTo) : path;
      const earlier = planned.get(path);
      if (to !== path) await move(before, after, to);
      else planned.set(path, { ...earlier, before, after: { ...after, mode: earlier?.after?.mode } });
    }
  }
  return [...planned.values()];
}
