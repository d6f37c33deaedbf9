import type { ComponentChildren, VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { matchesQuery } from "../../base/matches-query.ts";
import { focusOnMount } from "./controls.tsx";
import { useListbox, type Entry } from "./listbox.tsx";

export const SEARCH_FROM = 9;

/** A button that opens a list, with a search field when the list is long. */
export function Picker(props: {
  label: string;
  face: ComponentChildren;
  entries: Entry[];
  class?: string;
}): VNode {
  const [open, setOpen] = useState(false);
  const button = useRef<HTMLButtonElement>(null);
  const close = (refocus: boolean): void => {
    if (refocus) button.current?.focus();
    setOpen(false);
  };
  return (
    <div class={`picker ${props.class ?? ""}`}>
      <button
        ref={button}
        type="button"
        aria-label={props.label}
        title={props.label}
        aria-haspopup="listbox"
        aria-expanded={open}
        onMouseDown={(event) => open && event.preventDefault()}
        onClick={() => (open ? close(true) : setOpen(true))}
      >
        {props.face}
      </button>
      {open && <Popup label={props.label} entries={props.entries} close={close} />}
    </div>
  );
}

function Popup(props: { label: string; entries: Entry[]; close: (refocus: boolean) => void }): VNode {
  const { label, entries, close } = props;
  const [query, setQuery] = useState("");
  const matches = entries
    .filter((entry) => matchesQuery(entry.label, query))
    .map((entry) => ({
      ...entry,
      choose: () => {
        close(true);
        entry.choose();
      },
    }));
  const list = useListbox(label, matches, query);
  const searchable = entries.length >= SEARCH_FROM;
  return (
    <div class="popup">
      <input
        ref={focusOnMount}
        class={searchable ? "field" : "sr-only"}
        role="combobox"
        aria-expanded
        aria-label={`Search: ${label}`}
        placeholder="Search"
        readOnly={!searchable}
        value={query}
        {...list.aria}
        onInput={(event) => setQuery(event.currentTarget.value)}
        onBlur={() => close(false)}
        onKeyDown={(event) => {
          if (event.key !== "Escape") return void list.handleKey(event);
          event.stopPropagation();
          close(true);
        }}
      />
      {matches.length > 0 ? list.view : <p class="note">No matches</p>}
    </div>
  );
}
