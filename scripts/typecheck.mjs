// Node code, the browser view and the editor extension see different globals, so each has its own project.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";

const projects = [
  ".",
  "shared-core/src/chat-view",
  "acp-server/src/desktop/page",
  "acp-server/src/serve/page",
  "extension-vscode",
].filter((folder) => existsSync(`${folder}/tsconfig.json`));
for (const project of projects) {
  const { status } = spawnSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", project], {
    stdio: "inherit",
  });
  if (status !== 0) process.exitCode = 1;
}
