/** Whether `*` in the pattern can be filled in to give the text. It takes linear time for each piece. */
export function matchesWildcard(pattern: string, text: string): boolean {
  const [first = "", ...pieces] = pattern.split("*");
  const last = pieces.pop();
  if (last === undefined) return pattern === text;
  if (!text.startsWith(first)) return false;
  let position = first.length;
  for (const piece of pieces) {
    position = text.indexOf(piece, position);
    if (position < 0) return false;
    position += piece.length;
  }
  return text.length - last.length >= position && text.endsWith(last);
}
