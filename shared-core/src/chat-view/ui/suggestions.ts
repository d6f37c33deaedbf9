import { useEffect, useState } from "preact/hooks";
import type { SessionResults } from "../../protocol/extensions.ts";
import type { ClientSession } from "../../client/session.ts";
import { matchesQuery } from "../../base/matches-query.ts";
import { baseName } from "../../client/text/paths.ts";
import type { Entry } from "./listbox.tsx";

type Mentions = SessionResults["_stemcode/mentions"];

/** Replaces the text from `start` up to the caret. `complete` says that it was already typed in full. */
export type Insert = (start: number, text: string, complete: boolean) => void;

/** What can follow the `/` or `@` that is being typed at the end of `typed`. */
export function useSuggestions(session: ClientSession | undefined, typed: string, insert: Insert): Entry[] {
  const command = /^\/(\S*)$/.exec(typed)?.[1]?.toLowerCase();
  const query = /(?:^|\s)@([^\s@]*)$/.exec(typed.slice(-500))?.[1];
  const [mentions, setMentions] = useState<Mentions & { query: string }>();
  useEffect(() => {
    if (query === undefined) return setMentions(undefined);
    let wanted = true;
    session?.call("_stemcode/mentions", { query }).then(
      (found) => wanted && setMentions({ ...found, query }),
      () => wanted && setMentions(undefined),
    );
    return () => (wanted = false);
  }, [query, session]);

  if (command !== undefined) {
    const rank = (name: string): number => (name === command ? -1 : name.indexOf(command));
    return (session?.transcript.commands ?? [])
      .filter(({ name }) => name.includes(command))
      .sort((a, b) => rank(a.name) - rank(b.name))
      .map(({ name, description, input }) => ({
        label: `/${name}`,
        description: input ? `${description} ${input.hint}` : description,
        choose: () => insert(0, `/${name} `, name === command),
      }));
  }
  if (query === undefined || !mentions) return [];
  const start = typed.length - query.length - 1;
  // A subagent can only be named at the start of a message.
  const agents = start === 0 ? mentions.agents.filter(({ name }) => name.startsWith(query)) : [];
  // Until the answer for the latest key is in, only what still fits is offered.
  const files = mentions.files.filter((path) => mentions.query === query || matchesQuery(path, query));
  return [
    ...agents.map(({ name, description }): Entry => ({
      label: name,
      description,
      icon: "agent",
      choose: () => insert(start, `@${name} `, false),
    })),
    ...files.map((path): Entry => ({
      label: baseName(path) || path,
      description: path.slice(0, -baseName(path).length - 1),
      icon: "file",
      choose: () => insert(start, /\s/.test(path) ? `@"${path}" ` : `@${path} `, false),
    })),
  ];
}
