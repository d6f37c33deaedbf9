// Two executors of one session, each with a real repository, executor and journal.
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { afterTest } from "../../../acp-server/test/support/cleanup.ts";
import { createWorld, type World, type WorldOptions } from "../../../acp-server/test/support/world.ts";
import { runExecutorCommand } from "../../src/commands/catalogue.ts";
import { makeMovable } from "../../src/handover/movable-executor.ts";
import { createLocalExecutor } from "../../src/executor/local-executor.ts";
import { openServices } from "../../src/executor/services.ts";
import type { Handover } from "../../src/protocol/handover.ts";
import type { ApprovalRequest } from "../../src/protocol/frontend.ts";
import { handover as schema } from "../../src/protocol/server/values.ts";

export const signal = new AbortController().signal;
export type Side = Awaited<ReturnType<typeof openSide>>;

/** Every file and link below a folder, with its kind and bytes. */
export function snapshot(root: string, folder = ""): Record<string, string> {
  const entries = fs.readdirSync(join(root, folder), { withFileTypes: true }).flatMap((entry) => {
    const name = folder + entry.name;
    const path = join(root, name);
    if (entry.isDirectory()) return name === ".git" ? [] : Object.entries(snapshot(root, `${name}/`));
    if (entry.isSymbolicLink()) return [[name, `link ${fs.readlinkSync(path)}`]];
    return [[name, `${fs.statSync(path).mode & 0o100 ? "x" : "-"} ${fs.readFileSync(path, "latin1")}`]];
  });
  return Object.fromEntries(entries);
}

export async function openSide(world: World, root: string, start?: { commit?: string }) {
  const asked: ApprovalRequest[] = [];
  const user = { attended: !start, answer: (): "once" | "always" | "reject" => "once" };
  const frontend = {
    get attended() {
      return user.attended;
    },
    approve: async (request: ApprovalRequest) => (asked.push(request), { answer: user.answer() }),
    ask: async () => undefined,
    notify() {},
  };
  const place = { root, home: world.home, additionalDirectories: [], sessionId: "moving" };
  const services = await openServices({ ...place, env: world.env, flags: {}, frontend });
  const executor = makeMovable(
    services,
    createLocalExecutor(services, { runCommand: runExecutorCommand }),
    start,
  );
  afterTest(() => executor.close());
  return {
    root,
    executor,
    services,
    asked,
    user,
    files: () => snapshot(root),
    read: (name: string) => fs.readFileSync(join(root, name), "utf8"),
    write(name: string, content: string | Uint8Array) {
      fs.mkdirSync(dirname(join(root, name)), { recursive: true });
      fs.writeFileSync(join(root, name), content);
    },
    git: (...args: string[]) =>
      execFileSync("git", args, { cwd: root, env: world.env, encoding: "utf8", stdio: "pipe" }).trimEnd(),
    send: async () => schema.parse(JSON.parse(JSON.stringify(await executor.exportChanges({}, signal)))),
    take: (handover: Handover) =>
      executor.importChanges({ turnId: crypto.randomUUID(), handover, from: "elsewhere" }, signal),
    undo: () => executor.runCommand({ name: "undo", argument: "" }, signal),
  };
}

/** The world's workspace is the origin of both. */
export async function createPair(options: WorldOptions) {
  const world = await createWorld({ git: true, ...options });
  const clone = (name: string, ...flags: string[]) => {
    world.git("clone", "-q", ...flags, world.root, join(world.base, name));
    return join(world.base, name);
  };
  const cloud = await openSide(world, clone("cloud"), { commit: world.git("rev-parse", "HEAD") });
  return { world, clone, cloud, laptop: await openSide(world, clone("laptop")) };
}

export const move = async (from: Side, to: Side) => to.take(await from.send());
export const patchOf = ({ patch }: Handover) => Buffer.from(patch, "base64");

/** Twenty numbered lines, with some replaced. */
export const lines = (replaced: Record<number, string> = {}) =>
  Array.from({ length: 20 }, (_, at) => `${replaced[at + 1] ?? `line ${at + 1}`}\n`).join("");
