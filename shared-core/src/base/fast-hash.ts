/** FNV-1a, for hot paths such as hashing a whole file at each keystroke. Hashes are stored, so it must not change. */
export function fastHash(text: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return hash;
}
