// The part of a commit's diff that the model needs in order to write its message.
import { createTwoFilesPatch } from "diff";
import { listNames } from "../base/list-names.ts";
import type { Candidate } from "./check-files.ts";

const MAX_CHARACTERS = 12_000;
const MAX_QUOTED_FILES = 20;

export async function describeDiff(files: Candidate[]): Promise<string> {
  if (files.length === 0) return "";
  const quoted = files.slice(0, MAX_QUOTED_FILES);
  const share = MAX_CHARACTERS / quoted.length;
  let patches = "";
  for (const file of quoted) {
    const [before, after] = await file.readTexts();
    const patch = createTwoFilesPatch(file.name, file.name, before, after, "", "", {
      context: 2,
      timeout: 100,
    });
    if (patch) patches += patch.slice(patch.indexOf("---"), patch.lastIndexOf("\n", share) + 1);
  }
  const names = files.map(
    ({ name, status, untrackedIn }) => `${name} (${untrackedIn ? "no longer tracked" : status})`,
  );
  return `Files: ${listNames(names, 50)}\n\n${patches}`;
}
