import { basename, dirname, join } from "node:path";
import { describeDocument, type Document } from "../../config/front-matter.ts";
import { listEntries } from "../../system/list-entries.ts";
import type { PathPolicy } from "../path-policy.ts";
import { findIgnoringCase, type Report } from "../project-file.ts";
import { loadDocuments, stemOf, toHandle } from "./load-documents.ts";

export interface Skill {
  name: string;
  description: string;
  body: string;
  file: string;
  /** Absent for a skill that is a single file. */
  folder?: string;
}

/** The skills in `.stemcode/skills`. */
export function loadSkills(paths: PathPolicy, report: Report): Skill[] {
  const top = join(paths.root, ".stemcode", "skills");
  const files = listEntries(top).flatMap(({ name }) => {
    if (name.startsWith(".") || /^readme\.md$/i.test(name)) return [];
    return /\.md$/i.test(name) ? join(top, name) : (findIgnoringCase(join(top, name, "SKILL.md")) ?? []);
  });

  function toSkill(document: Document, file: string): Skill {
    if (!document.body) throw new Error("it has no instructions");
    const folder = dirname(file) === top ? undefined : dirname(file);
    const name = toHandle(document.text("name") ?? (folder ? basename(folder) : stemOf(file)));
    return { name, description: describeDocument(document), body: document.body, file, folder };
  }

  return loadDocuments(
    paths,
    files.filter((file) => !paths.classify(file).hidden),
    toSkill,
    report,
  );
}
