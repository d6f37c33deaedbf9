// The marketplaces that a workspace knows, in a file that the team can commit.
import * as z from "zod";
import { readUserFile } from "../../system/read-text.ts";
import { parseJsonc, updateSettingsFile } from "../../config/settings-file.ts";
import { StemError } from "../../base/errors.ts";
import type { PathPolicy } from "../path-policy.ts";
import { locateOwnFile } from "../project-file.ts";

const FILE = "marketplaces.json";

/** A marketplace's alias or a skill's id. It is also a folder's name, on any platform. */
export const NAME = /^[A-Za-z0-9]([\w.-]{0,98}\w)?$/;

const stored = z.object({
  version: z.literal(1).default(1),
  marketplaces: z
    .record(z.string(), z.object({ repository: z.string(), ref: z.string().optional() }))
    .default({}),
});

export interface Marketplace {
  alias: string;
  /** As it was given: `OWNER/REPO`, a URL or a path. */
  repository: string;
  ref?: string;
}

export function listMarketplaces(paths: PathPolicy): Marketplace[] {
  const path = locateOwnFile(paths, FILE);
  const { data, error } = stored.safeParse(parseJsonc(readUserFile(path) ?? "", path));
  if (!data) throw new StemError("usage", `Mend .stemcode/${FILE}: ${z.prettifyError(error)}`);
  return Object.entries(data.marketplaces).map(([alias, source]) => ({ alias, ...source }));
}

export function findMarketplace(paths: PathPolicy, alias: string): Marketplace {
  const all = listMarketplaces(paths);
  const found = all.find((marketplace) => marketplace.alias.toLowerCase() === alias.toLowerCase());
  if (found) return found;
  const cure =
    all.length > 0
      ? `Choose from ${all.map((known) => known.alias).join(", ")}.`
      : "Add one with /skill marketplace add OWNER/REPO.";
  throw new StemError("usage", `There is no marketplace "${alias}". ${cure}`);
}

export function saveMarketplace(paths: PathPolicy, { alias, ...source }: Marketplace): Promise<void> {
  return updateSettingsFile(locateOwnFile(paths, FILE), [[["marketplaces", alias], source]]);
}

export function removeMarketplace(paths: PathPolicy, { alias }: Marketplace): Promise<void> {
  return updateSettingsFile(locateOwnFile(paths, FILE), [[["marketplaces", alias], undefined]]);
}

/** The repository's own name, such as `skills` for `git@host:team/skills.git`. */
export function nameRepository(repository: string): string {
  return repository.replace(/[\\/]*(\.git)?[\\/]*$/, "").replace(/^.*[\\/:]/, "");
}
