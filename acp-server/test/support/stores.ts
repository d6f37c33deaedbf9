// What the tests of the server's stores share. To a store, state and events are any JSON.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { newState } from "../../src/serve/session-state.ts";
import { openFileStore } from "../../src/serve/store/files.ts";
import { openPostgresStore } from "../../src/serve/store/postgres.ts";
import { afterTest } from "./cleanup.ts";
import { gate } from "./wait.ts";

export const delta = (text: string) => ({ type: "assistant_delta", data: { text } });
export const entry = (id: string, parentId: string | null = null) => ({
  id,
  parentId,
  at: 1,
  type: "note",
  text: id,
});
export const session = (key: string, workspace = "team") => ({
  key,
  workspace,
  user: "dev",
  state: newState("local"),
});

export function createFolder() {
  const parent = mkdtempSync(join(tmpdir(), "stemcode-store-"));
  afterTest(() => rmSync(parent, { recursive: true, force: true }));
  return join(parent, "server");
}

/** Opens a folder or a database URL until the test ends. */
export async function openStore(place: string, onError: (error: Error) => void = () => {}): Promise<any> {
  const store = await (place.startsWith("postgres:")
    ? openPostgresStore(place, onError)
    : openFileStore(place));
  afterTest(() => store.close());
  return store;
}

/** A listener that keeps its calls' arguments. */
export function record() {
  const changed = gate();
  const calls: any[] = [];
  const until = <T>(check: () => T) => changed.until(check);
  return { calls, until, listener: (value?: unknown) => (calls.push(value), changed.signal()) };
}

export async function readAll(store, key: string) {
  const events: any[] = [];
  for (let page; (page = await store.readEvents(key, events.length)).length > 0;) events.push(...page);
  return events;
}

/** Runs `body` in another process, where `store` is open on the same place. */
export function runElsewhere(place: string, body: string) {
  const [file, name] = place.startsWith("postgres:")
    ? ["postgres", "openPostgresStore"]
    : ["files", "openFileStore"];
  const source = new URL(`../../src/serve/store/${file}.ts`, import.meta.url).href;
  const script = `const store = await (await import(${JSON.stringify(source)})).${name}(process.argv[1], () => {}); ${body}`;
  const child = spawn(process.execPath, ["--import=tsx", "--input-type=module", "-e", script, place], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  const ended = once(child, "close");
  const { calls: lines, until, listener } = record();
  createInterface(child.stdout).on("line", listener);
  const kill = () => (child.kill("SIGKILL"), ended);
  afterTest(kill);
  return { lines, until, ended, kill, pid: child.pid };
}
