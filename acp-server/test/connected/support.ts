import assert from "node:assert/strict";
import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { afterTest } from "../support/cleanup.ts";
import { gate } from "../support/wait.ts";
import { createWorld, type World, type WorldOptions } from "../support/world.ts";
import { KEY, startStandIn, TOKEN } from "./stand-in.ts";

export const textPrompt = (text: string) => [{ type: "text", text }];

export async function logIn(world: World, url: string, token: string) {
  const { code, stderr } = await world.run(["login", url], { input: `${token}\n` });
  assert.equal(code, 0, stderr);
}

/** A running program whose answers are piped in. */
export function converse(child: ChildProcess) {
  const activity = gate();
  let output = "";
  for (const stream of [child.stdout!, child.stderr!])
    stream.setEncoding("utf8").on("data", (chunk) => ((output += chunk), activity.signal()));
  child.stdin!.on("error", () => {});
  afterTest((passed) => passed || console.log(`output:\n${output}`));
  return {
    child,
    exited: once(child, "close").then(([code]) => code as number | null),
    output: () => output,
    see: (pattern: RegExp) => activity.until(() => pattern.exec(output)),
    /** How often it has asked for approval. */
    questions: () => output.split("[y]es / [n]o").length - 1,
    answer: (...lines: string[]) => void child.stdin!.write(lines.map((line) => `${line}\n`).join("")),
  };
}

export async function attach(world: World, ...args: string[]) {
  const user = converse(world.spawn(["attach", ...args]));
  await user.see(/Waiting for calls/);
  return user;
}

export async function meetStandIn(options: WorldOptions = {}) {
  const [world, server] = await Promise.all([createWorld(options), startStandIn()]);
  await logIn(world, server.url, TOKEN);
  return { world, server };
}

export async function attachToStandIn(options: WorldOptions = {}) {
  const { world, server } = await meetStandIn(options);
  return { world, server, user: await attach(world, KEY) };
}
