import { execFile } from "node:child_process";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import * as z from "zod";
import { orUndefined } from "../base/fallible.ts";
import { childEnv } from "../system/child-env.ts";
import { messageOf, StemError } from "../base/errors.ts";
import { writeAtomic } from "../system/atomic-write.ts";
import { ensureHome, hashName } from "../system/home.ts";
import { readUserFile } from "../system/read-text.ts";
import { locateWindowsPowerShell } from "../system/windows.ts";

/** A platform's store. `save` returns what must be kept on disk to get the secret back. */
interface Vault {
  save(account: string, secret: string): Promise<string>;
  read(account: string, kept: string): Promise<string>;
  remove?(account: string): Promise<unknown>;
}

// Secrets travel on stdin, because any user can read another's command line.
async function run(program: string, args: string[], input = ""): Promise<string> {
  const options = { env: childEnv(process.env), timeout: 60_000, windowsHide: true };
  const running = promisify(execFile)(program, args, options);
  running.child.stdin?.on("error", () => {}).end(input);
  return (await running).stdout.trim();
}

const toBase64 = (text: string) => Buffer.from(text).toString("base64");
const fromBase64 = (text: string) => Buffer.from(text, "base64").toString();

function dpapi(method: "Protect" | "Unprotect", base64: string): Promise<string> {
  const script =
    "Add-Type -AssemblyName System.Security; $bytes = [Convert]::FromBase64String([Console]::In.ReadToEnd()); " +
    `[Convert]::ToBase64String([Security.Cryptography.ProtectedData]::${method}($bytes, $null, 'CurrentUser'))`;
  return run(locateWindowsPowerShell(), ["-NoProfile", "-NonInteractive", "-Command", script], base64);
}

const attributes = (account: string) => ["service", "stemcode", "account", account];

const VAULTS = {
  keychain: {
    // Base64 needs no quoting on the line that `security -i` parses.
    save: (account, secret) =>
      run(
        "security",
        ["-i"],
        `add-generic-password -U -s stemcode -a ${account} -w ${toBase64(secret)}\n`,
      ).then(() => ""),
    read: (account) =>
      run("security", ["find-generic-password", "-s", "stemcode", "-a", account, "-w"]).then(fromBase64),
    remove: (account) => run("security", ["delete-generic-password", "-s", "stemcode", "-a", account]),
  },
  "secret-service": {
    save: (account, secret) =>
      run("secret-tool", ["store", "--label=StemCode", ...attributes(account)], secret).then(() => ""),
    read: (account) => run("secret-tool", ["lookup", ...attributes(account)]),
    remove: (account) => run("secret-tool", ["clear", ...attributes(account)]),
  },
  dpapi: {
    save: (_account, secret) => dpapi("Protect", toBase64(secret)),
    read: (_account, kept) => dpapi("Unprotect", kept).then(fromBase64),
  },
  file: { save: async (_account, secret) => secret, read: async (_account, kept) => kept },
} satisfies Record<string, Vault>;

export type CredentialStore = keyof typeof VAULTS;

const recordSchema = z.object({
  version: z.literal(1),
  store: z.enum(["keychain", "secret-service", "dpapi", "file"]),
  value: z.string(),
});

// A file each, so that two processes saving different credentials lose neither.
const recordPath = (home: string, name: string) =>
  join(home, "credentials", `${encodeURIComponent(name)}.json`);
const accountOf = (home: string, name: string) =>
  `${name.replace(/[^\w-]/g, "_")}-${hashName(join(home, name))}`;

function readRecord(home: string, name: string): z.infer<typeof recordSchema> | undefined {
  const text = readUserFile(recordPath(home, name));
  return text === undefined ? undefined : recordSchema.parse(JSON.parse(text));
}

/** Saves a secret in the platform's store or, without a working one, in a file that only the user can read. */
export async function saveCredential(home: string, name: string, secret: string): Promise<CredentialStore> {
  const native =
    process.platform === "darwin" ? "keychain" : process.platform === "win32" ? "dpapi" : "secret-service";
  const account = accountOf(home, name);
  const kept = await VAULTS[native]
    .save(account, secret)
    // A locked or absent store can report success, so only reading the secret back proves that it works.
    .then(async (value) => ((await VAULTS[native].read(account, value)) === secret ? value : undefined))
    .catch(() => undefined);
  const store = kept === undefined ? "file" : native;
  ensureHome(home);
  await writeAtomic(recordPath(home, name), JSON.stringify({ version: 1, store, value: kept ?? secret }), {
    mode: 0o600,
  });
  return store;
}

export async function readCredential(home: string, name: string): Promise<string | undefined> {
  try {
    const record = readRecord(home, name);
    return record && (await VAULTS[record.store].read(accountOf(home, name), record.value));
  } catch (error) {
    // A parser's message quotes the file, which holds the secret.
    const cause =
      error instanceof SyntaxError || error instanceof z.ZodError
        ? "its file is damaged"
        : messageOf(error).trim();
    const cure = "Unlock the system's credential store, or run /onboard to enter it again.";
    throw new StemError("provider_auth", `Cannot read the saved credential for ${name}: ${cause}. ${cure}`);
  }
}

export async function deleteCredential(home: string, name: string): Promise<void> {
  // A damaged file may still hold the secret, so it is removed too.
  const vault: Vault = VAULTS[orUndefined(() => readRecord(home, name))?.store ?? "file"];
  await rm(recordPath(home, name), { force: true });
  const account = accountOf(home, name);
  await vault.remove?.(account).catch((error: unknown) => {
    throw new StemError(
      "storage",
      `StemCode no longer uses the credential for ${name}, but the system's store did not remove it. If it still lists ${account}, delete it there.`,
      { cause: error },
    );
  });
}
