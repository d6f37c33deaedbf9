import type { VNode } from "preact";
import { useId, useLayoutEffect, useState } from "preact/hooks";
import { makeVisible } from "../../base/visible-text.ts";
import { Icon, type IconName } from "./icon.tsx";

export interface Entry {
  label: string;
  description?: string | null;
  group?: string;
  icon?: IconName;
  current?: boolean;
  choose(): void;
}

export interface List {
  view: VNode;
  /** For the element that keeps the focus while the list is open. */
  aria: { "aria-controls"?: string; "aria-activedescendant"?: string };
  /** True when the key moved or chose. */
  handleKey(event: KeyboardEvent): boolean;
  /** False when the list is empty. */
  chooseActive(): boolean;
}

/** A list to choose from with the arrow keys. A change of `query` moves back to its first or current entry. */
export function useListbox(label: string, entries: Entry[], query: unknown): List {
  const id = useId();
  const [moved, setMoved] = useState<{ query: unknown; index: number }>();
  const initial = entries.findIndex((entry) => entry.current);
  const wanted = moved && moved.query === query ? moved.index : initial;
  const active = Math.max(0, Math.min(wanted, entries.length - 1));
  const open = entries.length > 0;
  useLayoutEffect(() => {
    document.getElementById(`${id}-${active}`)?.scrollIntoView({ block: "nearest" });
  }, [active, open]);

  const chooseActive = (): boolean => {
    entries[active]?.choose();
    return open;
  };
  const handleKey = (event: KeyboardEvent): boolean => {
    if (!open || event.shiftKey) return false;
    const step = event.key === "ArrowDown" ? 1 : event.key === "ArrowUp" ? -1 : 0;
    if (step) setMoved({ query, index: (active + step + entries.length) % entries.length });
    else if (event.key === "Enter") chooseActive();
    else return false;
    event.preventDefault();
    return true;
  };
  const view = (
    // Pressing the mouse must not take the focus from the field that owns the list.
    <div
      id={id}
      class="listbox"
      role="listbox"
      aria-label={label}
      onMouseDown={(event) => event.preventDefault()}
    >
      {entries.map((entry, index) => [
        entry.group !== entries[index - 1]?.group && (
          <div class="group" role="presentation">
            {entry.group}
          </div>
        ),
        <div
          id={`${id}-${index}`}
          role="option"
          aria-selected={index === active}
          onClick={() => entry.choose()}
        >
          {entry.icon && <Icon name={entry.icon} />}
          <span class="label">{makeVisible(entry.label)}</span>
          {entry.description && <span class="description">{makeVisible(entry.description)}</span>}
          {entry.current && <Icon name="check" />}
        </div>,
      ])}
    </div>
  );
  const aria = open ? { "aria-controls": id, "aria-activedescendant": `${id}-${active}` } : {};
  return { view, aria, handleKey, chooseActive };
}
