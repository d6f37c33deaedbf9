// Passes on the files that the user's editor reports as saved, to every command that is running in this process.
const listeners = new Set<(path: string) => void>();

export function reportEditorSave(path: string): void {
  for (const listener of listeners) listener(path);
}

/** Returns the way to stop listening. */
export function onEditorSave(listener: (path: string) => void): () => void {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}
