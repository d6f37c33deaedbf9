// Which files a sandboxed command cannot open: hidden ones always, and secret ones unless the user approved it.
import { dirname, join } from "node:path";
import { StemError } from "../../base/errors.ts";
import { readEntries } from "../../system/list-entries.ts";
import { readSmallFile } from "../../system/look-up.ts";
import { isWithin, type PathPolicy } from "../../workspace/path-policy.ts";
import { HOME_SETTINGS, isSecretFile } from "../../workspace/secret-files.ts";
import { type CommandPlan, isSandboxed } from "../command-plan.ts";
import { findUserHome, keepExisting } from "./layout.ts";
import type { Survey } from "./survey.ts";

/** bubblewrap takes 9,000 arguments, and each file needs three. */
const MAX_CLOSED = 2000;

export interface ClosingContext {
  paths: PathPolicy;
  env: NodeJS.ProcessEnv;
  /** Whether the command may read this secret file, or the tokens in this settings file. */
  isOpen(path: string): boolean;
  findTokens(this: void, settings: string): string[];
}

const listNames = (folder: string) => readEntries(folder).map(({ name }) => name);

/** People also hide `node_modules` or `dist` to keep searches short, and no build works without those. */
async function dropRebuilt(hidden: string[], paths: PathPolicy): Promise<string[]> {
  if (hidden.length === 0) return hidden;
  const { isRebuilt } = await import("../../workspace/journal/rebuilt-folders.ts");
  const known = new Map<string, boolean>();
  function liesInRebuilt(path: string): boolean {
    if (paths.roots.includes(path) || path === dirname(path)) return false;
    if (!known.has(path)) {
      const inside = listNames(path);
      const isOwn = inside.length > 0 && isRebuilt(path, inside, listNames(dirname(path)));
      known.set(path, isOwn || liesInRebuilt(dirname(path)));
    }
    return known.get(path)!;
  }
  return hidden.filter((path) => !liesInRebuilt(path));
}

/** A certificate is public, and often what a program needs to trust a server. */
function holdsOnlyCertificates(path: string): boolean {
  const text = /\.pem$/i.test(path) ? readSmallFile(path) : "";
  const kinds = [...text.matchAll(/-----BEGIN ([A-Z\d ]+)-----/g)].map(([, kind]) => kind);
  return kinds.length > 0 && kinds.every((kind) => kind === "CERTIFICATE" || kind === "PUBLIC KEY");
}

/** The secret files directly in the home folder and in the folders above the workspace, where loaders look too. */
function listSecretsAround(paths: PathPolicy, home: string): string[] {
  const folders = new Set([home]);
  for (const root of paths.roots)
    for (let folder = dirname(root); folder !== dirname(folder); folder = dirname(folder))
      if (folder !== "/tmp") folders.add(folder);
  return [...folders].flatMap((folder) =>
    readEntries(folder).flatMap((entry) =>
      entry.isFile() && isSecretFile(join(folder, entry.name)) ? join(folder, entry.name) : [],
    ),
  );
}

/** A tool's settings without their tokens. Closing the whole file would also lose its registry, proxy and options. */
function dropTokens(
  path: string,
  findTokens: ClosingContext["findTokens"],
): { path: string; text: string } | [] {
  const text = readSmallFile(path);
  const clean = findTokens(text)
    .sort((a, b) => b.length - a.length)
    .reduce((rest, token) => rest.replaceAll(token, ""), text);
  return clean === text ? [] : { path, text: clean };
}

/** Adds to a plan what its sandbox has to close. */
export async function closeFiles(
  plan: CommandPlan,
  look: () => Promise<Survey>,
  context: ClosingContext,
): Promise<CommandPlan> {
  if (!isSandboxed(plan)) return plan;
  const { paths, env, findTokens } = context;
  const isOpen = (path: string) => context.isOpen(path);
  const home = findUserHome(env);
  const settings = keepExisting(HOME_SETTINGS.map((name) => join(home, name))).filter(
    (path) => !isSecretFile(path) && !isOpen(path) && !paths.roots.some((root) => isWithin(root, path)),
  );
  const withoutTokens = settings.flatMap((path) => dropTokens(path, findTokens));
  // An inspection was given its masks when it was planned.
  if (plan.confinement === "inspect") return { ...plan, withoutTokens };

  const survey = await look();
  // A checkout has to replace whichever files the other commit changes, and git prints none of them.
  const checksOut =
    plan.git === "checkout" &&
    plan.parts.every(({ role, words }) => role === "inspection" || words[0] === "git");
  const secrets = [...new Set([...survey.secret, ...listSecretsAround(paths, home)])].filter(
    (path) => !isOpen(path) && !holdsOnlyCertificates(path) && !(checksOut && plan.replaces?.includes(path)),
  );
  const masks = [...(checksOut ? [] : await dropRebuilt(survey.hidden, paths)), ...secrets];
  if (masks.length > MAX_CLOSED) {
    throw new StemError(
      "too_large",
      `Not run: the workspace has ${masks.length} hidden or secret files, and the sandbox can close at most ${MAX_CLOSED}. ` +
        "Ask the user to list their folders in .stemcodeignore in place of the single files: a folder counts as one.",
    );
  }
  return { ...plan, masks, withoutTokens, gitEntries: survey.git };
}
