// esbuild for everything that ships. It tells whose code went in, for the licence notices.
import * as esbuild from "esbuild";
import { resolve } from "node:path";

/** The folder of each package that has code in any bundle that this process made. */
export const bundledPackages = new Set();

/** esbuild's result, with its metafile and the folders of the `packages` that have code in it. */
export async function build(options) {
  const result = await esbuild.build({ ...options, metafile: true });
  const packages = Object.values(result.metafile.outputs)
    .flatMap(({ inputs }) => Object.keys(inputs).filter((input) => inputs[input].bytesInOutput > 0))
    .flatMap((input) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(input) ?? [])
    .map((folder) => resolve(folder));
  for (const folder of packages) bundledPackages.add(folder);
  return { ...result, packages };
}
