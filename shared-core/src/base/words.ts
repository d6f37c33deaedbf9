export const capitalize = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** A count with its noun: `1 line`, `2 matches`. */
export function countOf(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : noun.endsWith("ch") ? "es" : "s"}`;
}
