// Finds known secrets in text, in a time that does not grow with their number.

export interface Secret {
  value: string;
  /** Set for a value that ordinary text could also hold. It is then hidden only where it is assigned to this name. */
  name?: string;
}

export interface ValueSet {
  add(secret: Secret): void;
  replace(text: string, replacement: (value: string) => string): string;
}

interface Entry {
  value: string;
  anywhere: boolean;
  names: Set<string>;
}

const PREFIX_LENGTH = 3;
const LONGEST_NAME = 120;
const ASSIGNED_TO = /\\?["']?[ \t]*(?:[=:>]|:=|=>)[ \t]*\\?["'`]?$/;

const hashAt = (text: string, at: number): number =>
  (text.charCodeAt(at) * 1681 + text.charCodeAt(at + 1) * 41 + text.charCodeAt(at + 2)) & 0xffff;

/** Whether the entry's value stands at this place as a secret, and not as a part of ordinary text. */
function standsAt({ value, anywhere, names }: Entry, text: string, at: number): boolean {
  if (!text.startsWith(value, at)) return false;
  if (anywhere && value.length >= (/^[a-z]+$/i.test(value) ? 12 : 8)) return true;
  if (/\w/.test(text.charAt(at + value.length))) return false;
  const before = text.slice(Math.max(0, at - LONGEST_NAME), at);
  if (anywhere) return !/(?<!\\)\w$/.test(before.slice(-2));
  const assignment = ASSIGNED_TO.exec(before);
  return assignment !== null && [...names].some((name) => before.endsWith(name, assignment.index));
}

export function createValueSet(): ValueSet {
  const entries = new Map<string, Entry>();
  /** By the hash of their first characters, longest first. */
  const buckets = new Map<number, Entry[]>();
  const hasBucket = new Uint8Array(0x10000);

  function create(value: string): Entry {
    const entry: Entry = { value, anywhere: false, names: new Set() };
    const hash = hashAt(value, 0);
    const bucket = [...(buckets.get(hash) ?? []), entry].sort((a, b) => b.value.length - a.value.length);
    entries.set(value, entry);
    buckets.set(hash, bucket);
    hasBucket[hash] = 1;
    return entry;
  }

  return {
    add({ value, name }) {
      if (value.length < PREFIX_LENGTH) return;
      const entry = entries.get(value) ?? create(value);
      if (name === undefined) entry.anywhere = true;
      else entry.names.add(name);
    },
    replace(text, replacement) {
      if (entries.size === 0) return text;
      let result = "";
      let copied = 0;
      for (let at = 0; at + PREFIX_LENGTH <= text.length; at++) {
        const hash = hashAt(text, at);
        if (!hasBucket[hash]) continue;
        const found = buckets.get(hash)?.find((entry) => standsAt(entry, text, at));
        if (!found) continue;
        result += text.slice(copied, at) + replacement(found.value);
        copied = at + found.value.length;
        at = copied - 1;
      }
      return result + text.slice(copied);
    },
  };
}
