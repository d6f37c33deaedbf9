import { homedir } from "node:os";
import { dirname, resolve } from "node:path";
import { resolveFolder } from "@stemcode/core/agent";
import { ensureHome, findHome } from "@stemcode/core/system/home";
import { messageOf } from "@stemcode/core/base/errors";
import { openBrowser } from "@stemcode/core/sessions";
import { onInterrupt } from "../exit.ts";
import { parseSubcommand } from "../subcommand.ts";
import { findAppBrowser, showAppWindow } from "./app-window.ts";
import { startServer } from "./server.ts";
import { Workspaces } from "./workspaces.ts";

const USAGE = `Usage: stemcode desktop [FOLDER] [--no-open]

Opens the chat in a window of its own, and ends when that is closed.

  FOLDER      The current one by default; from the home folder, the last used
  --no-open   Only print the address
`;

export async function runDesktop(args: string[]): Promise<number> {
  const options = { "no-open": { type: "boolean" } } as const;
  const { values, positionals } = await parseSubcommand(args, { usage: USAGE, mostWords: 1 }, options);
  const home = findHome(process.env);
  ensureHome(home);
  const workspaces = new Workspaces(home);
  const folder = await chooseFolder(positionals[0], workspaces);
  const server = await startServer(workspaces, folder);
  const ending = new AbortController();
  onInterrupt((code) => ending.abort(code));
  void server.lastPageClosed.then(() => ending.abort(0));
  const ended = new Promise((done) => ending.signal.addEventListener("abort", done));
  process.stdout.write(`${server.url}\n`);

  if (!values["no-open"]) {
    const browser = findAppBrowser(process.env, folder ? [folder] : []);
    if (browser) {
      server.isApp = true;
      await showAppWindow(browser, server.url, home, ending.signal).catch((error: unknown) =>
        console.error(messageOf(error)),
      );
      server.isApp = false;
      if (server.wasVisited) ending.abort(0);
    }
    if (!ending.signal.aborted) {
      const cause = browser
        ? `${browser} showed no window`
        : "No Chromium-family browser or display was found";
      console.error(`${cause}. If your default browser does not open, visit the address above.`);
      openBrowser(server.issueTicket(), process.env);
    }
  }
  await ended;
  await server.close();
  return ending.signal.reason as number;
}

/** A launcher starts in the home folder or the root, and neither is a project. */
async function chooseFolder(named: string | undefined, workspaces: Workspaces): Promise<string | undefined> {
  const folder = resolveFolder(resolve(named ?? "."));
  if (named || (dirname(folder) !== folder && folder !== resolveFolder(homedir()))) return folder;
  return (await workspaces.listRecent())[0];
}
