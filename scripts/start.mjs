// `npm start`, without what npm adds to the environment. The user's commands would otherwise find our `tsc` and `mocha`.
import { delimiter } from "node:path";

const folders = (process.env.PATH ?? "").split(delimiter);
process.env.PATH = folders
  .slice(folders.findIndex((folder) => folder.endsWith("node-gyp-bin")) + 1)
  .join(delimiter);
for (const name of Object.keys(process.env))
  if (/^(npm_(package_|lifecycle_|config_local_prefix$|command$)|INIT_CWD$)/.test(name))
    delete process.env[name];
await import("../dist/stemcode.js");
