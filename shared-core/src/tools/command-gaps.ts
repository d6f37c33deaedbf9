// Keeps a command from changing what undo could not restore, unless the user accepts that for this one command.
import { lstatSync } from "node:fs";
import { StemError } from "../base/errors.ts";
import { orUndefined } from "../base/fallible.ts";
import type { CommandPlan, PathUse } from "../shell/command-plan.ts";
import { describeGaps, type Gap, nameGap } from "../workspace/journal/gaps.ts";
import { SMALL_FILE_BYTES } from "../base/limits.ts";
import { isWithin } from "../workspace/path-policy.ts";
import type { ShellToolOptions } from "./shell-command.ts";

type Context = Pick<ShellToolOptions, "journal" | "paths">;

const isUnconfined = ({ confinement }: CommandPlan) => confinement === "none" || confinement === "missing";

/**
 * Adds the gaps that the user has to approve: those that the model asked for or the line would change, and all of
 * them where no sandbox can protect them.
 */
export async function askForGaps(
  plan: CommandPlan,
  allowWrite: string[],
  { journal, paths }: Context,
  signal: AbortSignal,
): Promise<CommandPlan> {
  if (!plan.canWrite) return plan;
  const asked = allowWrite.map((path) => paths.resolve(path));
  const changed = plan.parts
    .flatMap((part) => part.uses)
    .filter(({ access }) => access === "write" || access === "delete");
  // Otherwise the first baseline is taken while the user reads the approval.
  const wait = isUnconfined(plan) || asked.length > 0 || changed.some(mayBeLarge);
  const folders = [...asked, ...changed.flatMap(({ path, access }) => (access === "delete" ? path : []))];
  const isReached = ({ path: gap }: Gap) =>
    isUnconfined(plan) ||
    folders.some((path) => isWithin(path, gap)) ||
    [...asked, ...changed.map(({ path }) => path)].some((path) => isWithin(gap, path));
  const gaps = (await journal.findGaps({ wait, signal, plan })).filter(isReached);
  return gaps.length > 0 ? { ...plan, irreversible: gaps.map((gap) => nameGap(gap, paths)) } : plan;
}

/** Makes every other gap read-only. Call it within the journal's step, whose scan has just found them. */
export async function protectGaps(plan: CommandPlan, { journal, paths }: Context): Promise<CommandPlan> {
  if (!plan.canWrite) return plan;
  const readOnly = (await journal.findGaps())
    .filter((gap) => !plan.irreversible?.some(({ path }) => isWithin(path, gap.path)))
    .map((gap) => nameGap(gap, paths))
    // These names go to the model.
    .map((gap) => (paths.classify(gap.path).hidden ? { ...gap, name: "a hidden file" } : gap));
  if (readOnly.length === 0) return plan;
  if (!isUnconfined(plan)) return { ...plan, readOnly };
  throw new StemError(
    "refused",
    `Not run: undo could not restore ${describeGaps(readOnly)}, and the approval did not say so. Make the same call again to ask the user.`,
  );
}

function mayBeLarge({ path, access }: PathUse): boolean {
  const stat = orUndefined(() => lstatSync(path));
  return stat?.isDirectory() ? access === "delete" : (stat?.size ?? 0) > SMALL_FILE_BYTES;
}
