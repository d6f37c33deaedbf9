import { findHome } from "@stemcode/core/system/home";
import { StemError } from "@stemcode/core/base/errors";
import { makeVisible } from "@stemcode/core/base/visible-text";
import { parseServerUrl } from "@stemcode/core/remote";
import { openKeyboardOrPipe } from "../one-shot/keyboard.ts";
import { askQuestion } from "../one-shot/questions.ts";
import { parseSubcommand } from "../subcommand.ts";
import { deleteLogin, findLogin, reachServer, saveLogin } from "./saved-login.ts";

const LOGIN_USAGE = `Usage: stemcode login URL [--token TOKEN] [--workspace ID]

Stores a login for a StemCode server. Without --token it asks for the token, or
reads it from stdin, which keeps it out of your shell's history.`;

const LOGOUT_USAGE = `Usage: stemcode logout

Forgets the login on this machine. The token works until the server revokes it.`;

function say(text: string): number {
  process.stdout.write(`${makeVisible(text)}\n`);
  return 0;
}

/** `stemcode login`: checks the token with the server, and stores it with the chosen workspace. */
export async function runLogin(args: string[]): Promise<number> {
  const options = { token: { type: "string" }, workspace: { type: "string" } } as const;
  const { values, positionals } = await parseSubcommand(args, { usage: LOGIN_USAGE, mostWords: 1 }, options);
  if (positionals.length === 0) throw new StemError("usage", LOGIN_USAGE);
  const url = parseServerUrl(positionals.join(""));
  const keyboard = openKeyboardOrPipe();
  const token = (values.token ?? (await keyboard.ask("Token: ", { secret: true })))?.trim();
  if (!token)
    throw new StemError(
      "usage",
      "No token was given. The server's operator makes one with `stemcode serve token`.",
    );

  const account = await reachServer({ url, token }).call("listWorkspaces", {});
  const ids = account.workspaces.map(({ id }) => id);
  const question = { message: "Which workspace?", options: ids.map((id) => ({ value: id, label: id })) };
  const workspace =
    values.workspace ?? (ids.length > 1 ? (await askQuestion(keyboard, question))?.chosen[0] : ids[0]);
  if (workspace === undefined || !ids.includes(workspace))
    throw new StemError(
      "usage",
      ids.length > 0
        ? `Choose one of this token's workspaces with --workspace: ${ids.join(", ")}.`
        : "This token has no workspace. Ask the server's operator for another.",
    );
  const store = await saveLogin(findHome(process.env), { url, workspace, token });
  const kept = store === "file" ? "a file that only you can read" : "the system's credential store";
  return say(
    `Logged in to ${url} as ${account.user}, in the workspace ${workspace}. The token is in ${kept}.`,
  );
}

export async function runLogout(args: string[]): Promise<number> {
  await parseSubcommand(args, { usage: LOGOUT_USAGE }, {});
  const home = findHome(process.env);
  // One that cannot be read is removed all the same.
  const login = await findLogin(home).catch(() => ({ url: "the server" }));
  await deleteLogin(home);
  return say(login ? `Logged out of ${login.url}.` : "You were not logged in.");
}
