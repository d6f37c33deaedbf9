// For work whose failure only means that there is no answer.

/** The result of synchronous work, or undefined if it throws. */
export function orUndefined<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** Undefined if the text is not JSON, or does not fit the schema. */
export function parseJson<T = unknown>(text = "", schema?: { parse(value: unknown): T }): T | undefined {
  return orUndefined(() => (schema ? schema.parse(JSON.parse(text)) : (JSON.parse(text) as T)));
}
