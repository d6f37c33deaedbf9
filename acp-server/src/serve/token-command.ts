import { countOf } from "@stemcode/core/base/words";
import { findHome } from "@stemcode/core/system/home";
import { StemError } from "@stemcode/core/base/errors";
import { parseSubcommand } from "../subcommand.ts";
import { openStore } from "./open-store.ts";
import { SERVE_USAGE } from "./options.ts";
import { hashToken, newToken } from "./tokens.ts";

/** It travels in a header. */
const WORKSPACE = /^[\w.-]{1,64}$/;
const USER = /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.@+ '-]{0,127}$/u;

/** `stemcode serve token`: prints a new token, or revokes a user's. */
export async function runTokenCommand(args: string[]): Promise<number> {
  const options = {
    workspace: { type: "string", multiple: true },
    revoke: { type: "boolean" },
    database: { type: "string" },
  } as const;
  const { values, positionals } = await parseSubcommand(
    args,
    { usage: SERVE_USAGE, mostWords: Infinity },
    options,
  );
  const [user = ""] = positionals;
  const workspaces = [...new Set(values.workspace)];
  if (positionals.length !== 1 || !USER.test(user))
    throw new StemError(
      "usage",
      "Name one user, in letters, digits and . @ + -: stemcode serve token USER --workspace ID.",
    );
  if (!values.revoke && (workspaces.length === 0 || !workspaces.every((id) => WORKSPACE.test(id))))
    throw new StemError(
      "usage",
      "Give --workspace ID, with up to 64 of the letters a to z, digits and . _ -.",
    );

  const store = await openStore(findHome(process.env), values.database, () => {});
  try {
    if (values.revoke) {
      const count = await store.revokeTokens(user);
      if (count === 0) throw new StemError("usage", `${user} has no token. Check the name, and --database.`);
      process.stderr.write(`Revoked ${countOf(count, "token")} of ${user}, in every workspace.\n`);
    } else {
      const token = newToken();
      await store.addToken({ hash: hashToken(token), user, workspaces });
      process.stdout.write(`${token}\n`);
    }
    return 0;
  } finally {
    await store.close();
  }
}
