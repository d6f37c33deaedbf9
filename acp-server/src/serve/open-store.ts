import { join } from "node:path";
import { StemError } from "@stemcode/core/base/errors";
import type { ServerStore } from "./store/store.ts";

export const serverFolder = (home: string): string => join(home, "server");

/** The store that `--database` or the environment names, or else files. */
export async function openStore(
  home: string,
  flag: string | undefined,
  onError: (error: unknown) => void,
): Promise<ServerStore> {
  const url = flag ?? (process.env.STEMCODE_DATABASE_URL || undefined);
  if (url === undefined) return (await import("./store/files.ts")).openFileStore(serverFolder(home));
  if (!/^postgres(ql)?:\/\//i.test(url))
    throw new StemError(
      "usage",
      "The database must be a URL that begins with postgres://. Leave it out to use files.",
    );
  return (await import("./store/postgres.ts")).openPostgresStore(url, onError);
}
