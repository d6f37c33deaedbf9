/** A few names in a sentence. */
export function listNames(names: string[], shown = 5): string {
  const rest = names.length - shown;
  return names.slice(0, shown).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}
