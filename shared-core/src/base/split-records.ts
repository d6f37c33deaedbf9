/** Takes text in pieces of any size, and gives the records that each piece completes. */
export function createSplitter(separator = "\n"): (piece: string) => string[] {
  let unfinished = "";
  return (piece) => {
    const records = piece.split(separator);
    records[0] = unfinished + records[0];
    unfinished = records.pop() ?? "";
    return records;
  };
}
