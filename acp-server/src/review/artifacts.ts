import { lstatSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { StemError } from "@stemcode/core/base/errors";
import { MARKUP, toInertJson } from "./inert-text.ts";
import { writeMarkdown } from "./markdown.ts";
import type { Report } from "./report.ts";
import { toSarif } from "./sarif.ts";

export const FORMATS = {
  markdown: { file: "review.md", write: (report: Report): string => writeMarkdown(report, MARKUP) },
  json: { file: "review.json", write: toInertJson },
  sarif: { file: "review.sarif", write: (report: Report): string => toInertJson(toSarif(report)) },
};

export function writeArtifacts(top: string, report: Report): void {
  let folder = top;
  for (const name of ["artifacts", "stemcode-review"]) {
    folder = join(folder, name);
    const stat = lstatSync(folder, { throwIfNoEntry: false });
    if (!stat) mkdirSync(folder);
    // The branch under review may have put a link here, to have us write elsewhere.
    else if (!stat.isDirectory())
      throw new StemError(
        "refused",
        `${folder} is a link or a file, so the report cannot go there. Move it.`,
      );
  }
  const put = (name: string, text: string) => {
    rmSync(join(folder, name), { force: true });
    writeFileSync(join(folder, name), text, { flag: "wx" });
  };
  // Keeps `git status` clean, and the report out of the next review.
  put(".gitignore", "*\n");
  for (const { file, write } of Object.values(FORMATS)) put(file, write(report));
}
