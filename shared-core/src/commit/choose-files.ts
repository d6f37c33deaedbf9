// Which of the files that could be committed are, unless the user says otherwise.
import { listNames } from "../base/list-names.ts";
import { type Candidate, describeBlocked } from "./check-files.ts";
import type { ReadyPlan } from "./commit-plan.ts";

export interface Doubt {
  /** Goes after the file's name. */
  note: string;
  /** Whether the commit that is offered to the user has the file. */
  offered: boolean;
  /** With nobody to ask, the other files are committed without it. Any other doubt stops the whole commit. */
  separable?: boolean;
}

/** `isOnlyWriter`: nobody else can be writing in this checkout, so whatever changed is the agent's. */
export function findDoubt(file: Candidate, isOnlyWriter: boolean): Doubt | undefined {
  if (file.finished === "none")
    return { note: "from a turn that did not finish", offered: false, separable: true };
  if (file.finished === "earlier")
    return { note: "last changed by a turn that did not finish", offered: false };
  if (file.declined === "files") return { note: "your choice", offered: false, separable: true };
  if (file.isPrivateCopy) return { note: "copied from ignored or untracked files", offered: false };
  if (file.uncertain && !isOnlyWriter)
    return { note: "changed while something else was running, so it may not be the agent's", offered: false };
  if (file.unnamed && !isOnlyWriter)
    return { note: "changed during a command that does not name it, so it may be yours", offered: true };
  if (file.finished === "latest") return { note: "partly from a turn that did not finish", offered: true };
  if (file.declined) return { note: "you said no to committing it before", offered: true };
  return undefined;
}

/** Such as `a.txt, b.txt (from a turn that did not finish)`. */
export function describeDoubts(files: Candidate[], isOnlyWriter: boolean): string {
  const names = new Map<string, string[]>();
  for (const file of files) {
    const note = findDoubt(file, isOnlyWriter)?.note ?? "your choice";
    if (!names.has(note)) names.set(note, []);
    names.get(note)?.push(file.name);
  }
  return [...names].map(([note, list]) => `${listNames(list)} (${note})`).join("; ");
}

export function chooseOffered({ candidates }: ReadyPlan, isOnlyWriter: boolean): Candidate[] {
  return candidates.filter((file) => findDoubt(file, isOnlyWriter)?.offered ?? true);
}

/** With nobody to ask, either every file of the finished work is certainly the agent's, or nothing is committed. */
export function chooseUnasked(plan: ReadyPlan, isOnlyWriter: boolean): Candidate[] | { reason: string } {
  if (plan.blocked.length > 0) return { reason: describeBlocked(plan.blocked) };
  const doubtful = plan.candidates.filter((file) => {
    const doubt = findDoubt(file, isOnlyWriter);
    return doubt && !doubt.separable;
  });
  if (doubtful.length === 0) return chooseOffered(plan, isOnlyWriter);
  return { reason: `nobody could be asked about ${describeDoubts(doubtful, isOnlyWriter)}` };
}
