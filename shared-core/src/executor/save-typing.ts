// Puts the editor's unsaved typing on disk before something changes files behind the editor's back. A command then
// works on what the user sees, an undo merges around the typing, and neither ends in a save conflict.
import { StemError } from "../base/errors.ts";
import type { CommandPlan } from "../shell/command-plan.ts";
import { isWithin } from "../workspace/path-policy.ts";
import type { Services } from "./services.ts";

type Context = Pick<Services, "frontend" | "paths">;

/** `needed` are files and folders that must not stay unsaved. With `others`, the rest of the workspace is saved too. */
async function saveTyping(
  { frontend: { buffers }, paths }: Context,
  needed: () => Promise<string[]>,
  { others = false, signal = new AbortController().signal },
): Promise<void> {
  // Another editor's answer may be a copy that lags behind the disk, and must not be written over it.
  if (!buffers?.unsavedOnly || !buffers.write) return;
  const unsaved = await buffers.listUnsaved?.(signal);
  if (unsaved?.length === 0) return;
  const named = [...new Set(await needed())];
  for (const path of unsaved ?? named) {
    const isNeeded = !unsaved || named.some((other) => isWithin(other, path));
    if (!isNeeded && !(others && paths.roots.some((root) => isWithin(root, path)))) continue;
    const text = await buffers.read(path, signal);
    if (text === undefined) continue;
    // Whether it worked is seen below.
    await buffers.write(path, text, signal).catch(() => {});
    if (isNeeded && (await buffers.read(path, signal)) === text) {
      throw new StemError(
        "failed",
        `${paths.display(path)} has unsaved changes that the editor could not save, so nothing was done. Save or revert it there, and try again.`,
      );
    }
  }
}

/** A command can write files that it does not name, as a formatter does. */
export function saveBeforeCommand(
  context: Context,
  plan: CommandPlan | undefined,
  signal?: AbortSignal,
): Promise<void> {
  const named = async () =>
    (plan?.parts ?? [])
      .flatMap(({ uses }) => uses.map(({ path }) => path))
      .filter((path) => !context.paths.roots.includes(path));
  return saveTyping(context, named, { others: true, signal });
}

/** Before an undo, a revert or a redo of these turns, or without ids of any turn. With `path`, of only that file. */
export function saveBeforeRevert(
  context: Context & Pick<Services, "journal">,
  turnIds?: string[],
  path?: string,
): Promise<void> {
  async function listChanged(): Promise<string[]> {
    if (path) return [path];
    const turns = [...(await context.journal.list()), (await context.journal.latest()) ?? []].flat();
    return turns
      .filter((turn) => turnIds?.includes(turn.turnId) ?? true)
      .flatMap(({ files }) => files.map((file) => file.path));
  }
  return saveTyping(context, listChanged, {});
}
