import { readFile, stat } from "node:fs/promises";
import { resolveFolder } from "@stemcode/core/agent";
import { messageOf, StemError } from "@stemcode/core/base/errors";
import { formatSize } from "@stemcode/core/base/limits";
import { fence } from "@stemcode/core/protocol/markdown";
import { openBrowser } from "@stemcode/core/sessions";
import { type AgentHost, AgentProcess } from "@stemcode/core/system/agent-process";
import { locateAsset } from "@stemcode/core/system/assets";
import { decodeText } from "@stemcode/core/system/encoding";

import type { PageMessage, ServerMessage } from "./messages.ts";
import { listFolder, resolveTyped, type Workspaces } from "./workspaces.ts";

const LARGEST_SHOWN = 4 * 1024 * 1024;

const HOST: AgentHost = {
  graceMs: 3_000,
  log: (level, text) => level === "stderr" && process.stderr.write(text),
  explainStartFailure: ({ cwd }, code) =>
    `Could not start the agent in \`${cwd}\` (${code}). Open a folder that exists.`,
  explainExit: (how, stderr) =>
    `The agent ended unexpectedly (${how}). Restart it; the conversation is kept. If it ends again, run \`stemcode --doctor\`.\n\n${stderr && fence(stderr)}`,
};

/** What the pages of one server have in common. */
export interface Shared {
  workspaces: Workspaces;
  /** Settles when every agent that was told to stop has gone, and so has let go of its session. */
  stopped: Promise<unknown>;
}

/** The host of one page: one agent, which runs the sessions of every folder that the page has opened. */
export class WindowHost {
  /** The folder on show. */
  #folder: string | undefined;
  readonly #shared: Shared;
  readonly #post: (message: ServerMessage) => Promise<void>;
  readonly #agent = new AgentProcess(HOST);

  constructor(folder: string | undefined, shared: Shared, post: (message: ServerMessage) => Promise<void>) {
    this.#folder = folder;
    this.#shared = shared;
    this.#post = post;
  }

  receive(message: PageMessage): void {
    this.#handle(message).catch((error: unknown) =>
      this.#post({ type: message.type === "listFolder" ? "listing" : "problem", problem: messageOf(error) }),
    );
  }

  stop(): Promise<unknown> {
    return (this.#shared.stopped = Promise.all([this.#shared.stopped, this.#agent.stop()]));
  }

  async #init(): Promise<void> {
    const [cwd, { workspaces }] = [this.#folder, this.#shared];
    return this.#post({
      type: "init",
      workspace: cwd ? { type: "open", cwd } : { type: "none" },
      features: ["openFile", "openDiff", "openFolder", "workspaces", "notify"],
      autoStart: true,
      state: cwd && (await workspaces.loadState(cwd)),
    });
  }

  async #handle(message: PageMessage): Promise<void> {
    const [cwd, { workspaces }] = [this.#folder, this.#shared];
    switch (message.type) {
      case "ready":
        return this.#init();
      case "openWorkspace": {
        const folder = (this.#folder = resolveFolder(resolveTyped(message.cwd)));
        await workspaces.noteUsed(folder);
        await this.#post({ type: "folder", folder, recent: await workspaces.listRecent() });
        // Another folder may have been chosen meanwhile.
        return folder === this.#folder ? this.#init() : undefined;
      }
      case "start": {
        const args = [locateAsset("stemcode.js"), "--acp"];
        const stopped = this.stop();
        return cwd
          ? this.#agent.start(() => ({ program: process.execPath, args, cwd }), this.#post, stopped)
          : undefined;
      }
      case "stop":
        return void this.stop();
      case "acp":
        return this.#agent.write(message.text);
      case "saveFolderState":
        return workspaces.save(message.cwd, message.state, message.cwd === cwd);
      case "openLink":
        // The window's browser profile is thrown away, and has none of the user's sign-ins.
        return openBrowser(new URL(message.url), process.env);
      case "openFile":
        return this.#post({ ...message, type: "file", text: await readForShow(message.path) });
      case "listFolder":
        return this.#post({ type: "listing", listing: await listFolder(message.path) });
      case "forgetFolder":
        return workspaces.forget(message.path);
      case "log":
        if (message.level === "error") console.error(message.text);
        return;
      default:
    }
  }
}

async function readForShow(path: string): Promise<string> {
  const found = await stat(path).catch(() => undefined);
  if (!found?.isFile()) throw new StemError("usage", `There is no file ${path}.`);
  if (found.size > LARGEST_SHOWN)
    throw new StemError("too_large", `${path} is over ${formatSize(LARGEST_SHOWN)}. Open it in an editor.`);
  const text = await decodeText(await readFile(path));
  if (text === undefined) throw new StemError("usage", `${path} is not text. Open it in another program.`);
  return text;
}
