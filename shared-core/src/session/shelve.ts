import type { Entry, EntryOf } from "./entries.ts";

export type Recall = (id: string) => Entry;

/** The fields that make an entry large, and that nothing needs at every step. */
const BULKY = ["content", "view", "text", "thought", "opaque", "said", "summary", "step"];
const SHORT_ARGUMENTS = 200;

const recalls = new WeakMap<Entry, Recall>();
const readBack = (entry: Entry) => recalls.get(entry)!(entry.id);

// Shared by all entries: a closure for each would outweigh a small field.
const GETTERS = BULKY.map((field) => ({
  field,
  enumerable: true,
  get(this: Entry): unknown {
    return Reflect.get(readBack(this), field);
  },
}));

/** Replaces an entry's large fields by getters that read them from the store. */
function shelve(entry: Entry, recall: Recall): void {
  if (recalls.has(entry)) return;
  recalls.set(entry, recall);
  for (const getter of GETTERS) {
    if (Reflect.get(entry, getter.field)) Object.defineProperty(entry, getter.field, getter);
  }
  if (entry.type !== "assistant") return;
  entry.calls.forEach((call, index) => {
    if (call.arguments.length <= SHORT_ARGUMENTS) return;
    const get = () => (readBack(entry) as EntryOf<"assistant">).calls[index]?.arguments;
    Object.defineProperty(call, "arguments", { get, enumerable: true });
  });
}

/**
 * Takes a log's entries in order, and shelves what each compaction leaves behind. Memory then follows the model's
 * window, not the length of the session.
 */
export function createShelf(recall: Recall): (entry: Entry) => void {
  let whole: Entry[] = [];
  return (entry) => {
    if (entry.type === "compaction") {
      const cut = entry.keptFrom === null ? whole.length : whole.findIndex(({ id }) => id === entry.keptFrom);
      const stays = (one: Entry, index: number) => index >= cut || entry.keptIds.includes(one.id);
      whole.forEach((one, index) => stays(one, index) || shelve(one, recall));
      whole = whole.filter(stays);
    }
    whole.push(entry);
  };
}
