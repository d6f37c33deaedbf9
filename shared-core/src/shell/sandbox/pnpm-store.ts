// pnpm notes the path of its store in node_modules, and refuses to work with another. So unlike the other caches,
// the store keeps its path in the sandbox, and a private folder is mounted there.
import { existsSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { orUndefined } from "../../base/fallible.ts";
import { readSmallFile } from "../../system/look-up.ts";
import { isWithin, type PathPolicy } from "../../workspace/path-policy.ts";
import { type CommandPlan, listFolders } from "../command-plan.ts";
import type { Caches } from "./caches.ts";
import { findUserHome, keepExisting, type Layout } from "./layout.ts";

function readNotedStore(folder: string): string[] {
  const notes = readSmallFile(join(folder, "node_modules", ".modules.yaml"));
  // It is YAML or JSON, and names the folder of the store's version.
  const store = /^ *"?storeDir"?: *["']?(\/.*)\/v\d+["']?,?\s*$/m.exec(notes)?.[1];
  return store?.endsWith("store") ? [store] : [];
}

/** The store that pnpm uses outside the sandbox, if a command may run pnpm. A missing one is made, empty. */
function findStore(plan: CommandPlan, root: string, env: NodeJS.ProcessEnv): string | undefined {
  const folders = listFolders(plan, root).reverse();
  if (!/\bpnp[mx]\b/.test(plan.line) && !folders.some((folder) => existsSync(join(folder, "pnpm-lock.yaml"))))
    return undefined;
  const [noted] = keepExisting(folders.flatMap(readNotedStore));
  if (noted) return noted;
  const data = env.XDG_DATA_HOME ?? join(findUserHome(env), ".local/share");
  const usual = join(env.PNPM_HOME ?? join(data, "pnpm"), "store");
  orUndefined(() => mkdirSync(usual, { recursive: true }));
  return keepExisting([usual])[0];
}

/** Adds the store to a layout, and gives the variables that keep pnpm from choosing another. */
export function placePnpmStore(
  plan: CommandPlan,
  layout: Layout,
  context: { paths: PathPolicy; env: NodeJS.ProcessEnv; caches: Caches; isThrownAway: boolean },
): NodeJS.ProcessEnv {
  const { paths, env, caches } = context;
  const path = findStore(plan, paths.root, env);
  if (!path || paths.roots.some((root) => isWithin(path, root))) return {};
  const writable = [...paths.roots, caches.folder, ...caches.layers.map(({ lower }) => lower)];
  if (!writable.some((folder) => isWithin(folder, path))) {
    const by = join(dirname(caches.folder), "pnpm-store");
    mkdirSync(by, { recursive: true });
    if (context.isThrownAway) (layout.overlays ??= []).push({ path, lower: [by] });
    else layout.replaced = [{ path, by }];
  }
  return { npm_config_store_dir: path, pnpm_config_store_dir: path };
}
