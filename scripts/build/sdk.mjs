// What `import … from "stemcode"` loads, and its declarations, which must need no other package.
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { build } from "../bundle.mjs";

await build({
  entryPoints: ["acp-server/src/sdk/index.ts"],
  outfile: "dist/sdk/index.mjs",
  bundle: true,
  platform: "node",
  target: "node20.19",
  format: "esm",
  logLevel: "warning",
});
const api = readFileSync("acp-server/src/sdk/api.ts", "utf8");
writeFileSync("dist/sdk/index.d.mts", api.replace('"@agentclientprotocol/sdk"', '"./acp.mjs"'));
copyFileSync("node_modules/@agentclientprotocol/sdk/dist/v1/schema/types.gen.d.ts", "dist/sdk/acp.d.mts");
