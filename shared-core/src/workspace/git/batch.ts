/** The arguments of a git process that answers each id on its input with the object. */
export const READ_OBJECTS: string[] = ["cat-file", "--batch", "--buffer"];

/** That process's input. */
export const listIds = (ids: readonly string[]): string => ids.map((id) => `${id}\n`).join("");

/** The blobs in its output, by id. One that is missing or cut short is left out. */
export function splitBlobs(output: Buffer): Map<string, Buffer> {
  const blobs = new Map<string, Buffer>();
  for (let at = 0, end; (end = output.indexOf("\n", at)) >= 0;) {
    const [id = "", type, size] = output.toString("latin1", at, end).split(" ");
    at = size === undefined ? end + 1 : end + Number(size) + 2;
    if (type === "blob" && at <= output.length) blobs.set(id, output.subarray(end + 1, at - 1));
  }
  return blobs;
}
