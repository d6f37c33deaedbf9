import { useReducer } from "preact/hooks";

const kept = new WeakMap<object, Map<string, unknown>>();

/**
 * State that lasts as long as its owner, for what the user has typed. A card leaves the page when History opens or
 * the conversation is scrolled far from it.
 */
export function useKeptState<T>(owner: object, name: string, initial: T): [T, (value: T) => void] {
  const [, redraw] = useReducer<number, void>((count) => count + 1, 0);
  const values = kept.get(owner) ?? new Map<string, unknown>();
  kept.set(owner, values);
  function set(value: T): void {
    values.set(name, value);
    redraw();
  }
  return [values.has(name) ? (values.get(name) as T) : initial, set];
}
