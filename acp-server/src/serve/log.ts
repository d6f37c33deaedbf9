export type Log = (level: "info" | "warn" | "error", event: string, fields?: Record<string, unknown>) => void;

/** One JSON object a line, on stderr. Callers give it no prompt, result or token. */
export function createLog(redact: (text: string) => string): Log {
  return (level, event, fields = {}) => {
    const error = typeof fields.error === "string" ? redact(fields.error) : undefined;
    process.stderr.write(
      `${JSON.stringify({ time: new Date().toISOString(), level, event, ...fields, error })}\n`,
    );
  };
}
