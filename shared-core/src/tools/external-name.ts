import { hashName } from "../system/home.ts";

const LONGEST = 64;

/** Keeps the characters that every provider takes in a tool's name. */
export const plainName = (name: string): string => name.replace(/[^\w-]/g, "_");

/** A tool name that every provider takes, and that is not yet in `taken`, to which it is added. */
export function claimName(wanted: string, taken: Set<string>): string {
  const plain = plainName(wanted);
  const fits = plain.length <= LONGEST && !taken.has(plain);
  const name = fits ? plain : `${plain.slice(0, LONGEST - 7)}_${hashName(wanted).slice(0, 6)}`;
  taken.add(name);
  return name;
}
