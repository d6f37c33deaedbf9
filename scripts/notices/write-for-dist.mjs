import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { bundledPackages } from "../bundle.mjs";
import {
  describePackages,
  formatNotices,
  NOTICES_FILE,
  PREBUILT,
  PREFACE,
  readPackage,
  stateMit,
} from "./notices.mjs";

/** The grammars in `dist`, by the names of their npm packages. */
export function listGrammars() {
  const names = readdirSync("dist/grammars").flatMap((file) => /^tree-sitter-[\w-]+/.exec(file) ?? []);
  return [...new Set(names.map((name) => name.replace(/-tsx$/, "-typescript")))];
}

/** Call it once the rest of `dist` is built. */
export function writeNotices() {
  const prebuilt = readFileSync(new URL("prebuilt.txt", import.meta.url), "utf8");
  const needed = [...PREBUILT.map((folder) => readPackage(folder).title), ...listGrammars()];
  const lacking = needed.find(
    (title) => !new RegExp(`^${title.replace(/\W/g, "\\$&")}( |$)`, "m").test(prebuilt),
  );
  if (lacking) throw new Error(`The licence notices do not cover ${lacking}. Run \`npm run notices\`.`);
  const catalogue = formatNotices([
    {
      title: "The model catalogue, from @earendil-works/pi-ai and models.dev (MIT)",
      text: stateMit("Mario Zechner, and the contributors to models.dev"),
    },
  ]);
  writeFileSync(`dist/${NOTICES_FILE}`, PREFACE + describePackages(bundledPackages) + catalogue + prebuilt);
}
