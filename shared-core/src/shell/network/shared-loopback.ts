// The loopback on macOS, which has no network namespaces: the machine's own, of which the sandbox opens single ports.
import { spawnSync } from "node:child_process";
import { createServer } from "node:net";
import { connectLocally, listenOn, type Loopback } from "./loopback.ts";

/** The listeners in the output of `lsof -F gn`, where each line is one field and starts with its letter. */
export function parseLsof(output: string): { group: number; port: number }[] {
  let group = 0;
  return output.split("\n").flatMap((line) => {
    if (line.startsWith("g")) group = Number(line.slice(1));
    const port = /^n(?:\*|127\.0\.0\.1|\[::1\]):(\d+)$/.exec(line)?.[1];
    return port ? { group, port: Number(port) } : [];
  });
}

function listListeners(): ReturnType<typeof parseLsof> {
  const args = ["-nP", "-iTCP", "-sTCP:LISTEN", "-F", "gn"];
  return parseLsof(spawnSync("/usr/sbin/lsof", args, { encoding: "utf8", timeout: 5000 }).stdout ?? "");
}

export function openSharedLoopback(list = listListeners): Loopback {
  return {
    isPrivate: false,
    enter: [],
    listen: (port, address) => listenOn(createServer(), port, address),
    connect: connectLocally,
    listPorts(commands) {
      // Each command leads a process group. A port that another program has too, by the other IP version, is not ours.
      const all = commands.length > 0 ? list() : [];
      const others = all.flatMap(({ group, port }) => (commands.includes(group) ? [] : port));
      return [...new Set(all.map(({ port }) => port))].filter((port) => !others.includes(port));
    },
    listMachinePorts: () => list().map(({ port }) => port),
    close: async () => {},
  };
}
