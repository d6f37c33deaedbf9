import type { Entry, EntryOf } from "./entries.ts";

/** A summary can quote any file or page, and none may pass for the user or for instructions. */
const OWN_TAG = /<(?=\/?(summary|user_message|instructions)\b)/gi;

export const isStanding = (entry: Entry): entry is EntryOf<"note"> & { topic: string } =>
  entry.type === "note" && entry.topic !== undefined;

/** What a compaction kept lies among its ancestors, which never change, so the whole branch is searched only once. */
const keptBy = new WeakMap<Entry, Entry[]>();

/** The entries of a branch that the model reads: all of them, or what its last compaction left. */
export function selectContext(path: readonly Entry[]): readonly Entry[] {
  const at = path.findLastIndex((entry) => entry.type === "compaction");
  const compaction = path[at];
  if (compaction?.type !== "compaction") return path;
  const { id, parentId, said, summary, facts, keptIds, keptFrom } = compaction;
  const note = (text: string): Entry => ({ type: "note", text, id, parentId, at: compaction.at });
  const from = keptFrom === null ? -1 : path.findLastIndex((entry) => entry.id === keptFrom);
  const kept = keptBy.get(compaction) ?? path.filter((entry) => keptIds.includes(entry.id));
  keptBy.set(compaction, kept);
  // Signed thinking is bound to the messages that came before it.
  const recent = path
    .slice(from === -1 ? at : from, at)
    .filter((entry) => !isStanding(entry))
    .map((entry) => (entry.type === "assistant" ? { ...entry, opaque: undefined } : entry));
  const work = [summary, ...facts].join("\n\n").trim().replace(OWN_TAG, "&lt;");
  return [
    ...kept.filter(isStanding),
    ...(said ? [note(said)] : []),
    ...kept.filter((entry) => !isStanding(entry)),
    ...(work ? [note(`<summary of="your work so far, which was compacted">\n${work}\n</summary>`)] : []),
    ...recent,
    ...path.slice(at + 1),
  ];
}
