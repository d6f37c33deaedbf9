const MB = 1024 * 1024;

/** Input past one of these sizes, in bytes, is refused. The docs state each where it applies. */
export const LIMITS = {
  editedFile: 64 * MB,
  importedSession: 128 * MB,
  message: 32 * MB,
  settingsFile: MB,
} as const;

/** A size as people read it in a refusal. */
export function formatSize(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  if (bytes < MB) return `${Math.round(bytes / 1024)} KB`;
  return bytes < 1024 * MB ? `${+(bytes / MB).toFixed(1)} MB` : `${+(bytes / MB / 1024).toFixed(1)} GB`;
}
