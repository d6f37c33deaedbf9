import { fingerprint } from "./editor-view.ts";

/** What one agent knows of a file's current text. `stale` means that it read another version. */
export type Knowledge = "whole" | "part" | "stale" | "none";

interface Sighting {
  version: string;
  /** Runs of line numbers that were shown in full. */
  ranges: [first: number, last: number][];
  whole: boolean;
}

/** The files that one agent has read, so that it never overwrites text that it has not seen. */
export class SeenFiles {
  readonly #sightings = new Map<string, Sighting>();

  noteRead(path: string, text: string, shown: { first: number; last: number; total: number }): void {
    const version = fingerprint(text);
    const known = this.#sightings.get(path);
    const sighting = known?.version === version ? known : { version, ranges: [], whole: false };
    this.#sightings.set(path, sighting);
    if (sighting.whole) return;
    sighting.ranges.push([shown.first, shown.last]);
    sighting.ranges.sort(([a], [b]) => a - b);
    const reach = sighting.ranges.reduce(
      (to, [first, last]) => (first <= to + 1 ? Math.max(to, last) : to),
      0,
    );
    sighting.whole = reach >= shown.total;
  }

  /** The agent's own change keeps what it knew, also when the file moves. Without `before` it wrote every line itself. */
  noteChange(path: string, before: string | undefined, after: string, movedTo = path): void {
    const knew = before === undefined ? "whole" : this.recall(path, before);
    if (knew === "whole" || knew === "part") {
      this.#sightings.set(movedTo, { version: fingerprint(after), ranges: [], whole: knew === "whole" });
    }
  }

  /** The agent no longer has the text that it read. The versions stay, so that a change is still noticed. */
  forget(exceptPaths: readonly string[]): void {
    for (const [path, { version }] of this.#sightings)
      if (!exceptPaths.includes(path)) this.#sightings.set(path, { version, ranges: [], whole: false });
  }

  recall(path: string, text: string): Knowledge {
    if (text === "") return "whole";
    const sighting = this.#sightings.get(path);
    if (!sighting) return "none";
    if (sighting.version !== fingerprint(text)) return "stale";
    return sighting.whole ? "whole" : "part";
  }
}
