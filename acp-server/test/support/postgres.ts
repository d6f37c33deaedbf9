// A private PostgreSQL cluster, made at first use and removed when the test process exits.
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  chownSync,
  existsSync,
  mkdtempSync,
  readdirSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";
import { afterTest } from "./cleanup.ts";
import { findProgram, need } from "./programs.ts";

export const PASSWORD = "correct-horse-battery";

function findPrograms() {
  // Debian keeps the server's programs off PATH.
  const debian = "/usr/lib/postgresql";
  const versions = existsSync(debian) ? readdirSync(debian).sort((a, b) => Number(b) - Number(a)) : [];
  const initdb = [
    ...versions.map((version) => join(debian, version, "bin/initdb")),
    findProgram("initdb"),
  ].find((path) => path && existsSync(path));
  return initdb && dirname(realpathSync(initdb));
}

/** PostgreSQL refuses to run as root. */
function findAccount() {
  if (process.getuid?.() !== 0) return undefined;
  const id = (flag: string) => Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }));
  return { uid: id("-u"), gid: id("-g") };
}

async function findPort() {
  // Below the ports that systems hand out, so that no connection takes it during a restart.
  for (;;) {
    const port = 20_000 + Math.floor(Math.random() * 10_000);
    const probe = createServer().listen(port, "127.0.0.1");
    if (await once(probe, "listening").catch(() => false))
      return once(probe.close(), "close").then(() => port);
  }
}

/** `durable` leaves fsync on, for benchmarks. */
export async function createCluster({ durable = false } = {}) {
  const programs = findPrograms();
  if (!programs) throw new Error("needs initdb: apt-get install postgresql");
  const account = findAccount();
  // The account may not be allowed into root's own temporary folder.
  const folder = mkdtempSync(join(account ? "/tmp" : tmpdir(), "stemcode-pg-"));
  if (account) chownSync(folder, account.uid, account.gid);
  const data = join(folder, "data");
  const options = { ...account, cwd: folder, env: { ...process.env, LC_ALL: "C" } };
  const port = await findPort();
  let server: ReturnType<typeof spawn> | undefined;
  let count = 0;

  process.once("exit", () => {
    try {
      if (server)
        execFileSync(join(programs, "pg_ctl"), ["stop", "-D", data, "-m", "immediate"], {
          ...options,
          stdio: "ignore",
        });
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  });
  writeFileSync(join(folder, "password"), PASSWORD);
  const flags = "--username=stemcode --pwfile=password --auth=password --encoding=UTF8 --no-locale --no-sync";
  await promisify(execFile)(join(programs, "initdb"), [...flags.split(" "), data], options);

  const urlOf = (name: string) => `postgres://stemcode:${PASSWORD}@127.0.0.1:${port}/${name}`;

  async function query(name: string, text: string, values?: unknown[]) {
    const client = new pg.Client(urlOf(name));
    await client.connect();
    try {
      return (await client.query(text, values)).rows;
    } finally {
      await client.end();
    }
  }

  async function start() {
    if (server) return;
    const settings = [
      `port=${port}`,
      "listen_addresses=127.0.0.1",
      "unix_socket_directories=",
      `fsync=${durable}`,
    ];
    const child = (server = spawn(
      join(programs!, "postgres"),
      ["-D", data, ...settings.flatMap((one) => ["-c", one])],
      {
        ...options,
        stdio: ["ignore", "ignore", "pipe"],
      },
    ));
    let log = "";
    await new Promise<void>((resolve, reject) => {
      child.once("exit", () => reject(new Error(`PostgreSQL did not start:\n${log}`)));
      child.stderr!.on("data", (chunk) => {
        log = log.slice(-4000) + chunk;
        if (log.includes("ready to accept connections")) resolve();
      });
    });
    child.unref();
    (child.stderr as any).unref();
  }

  /** "immediate" is a crash: the next start recovers from the write-ahead log. */
  async function stop(mode: "fast" | "immediate" = "fast") {
    const child = server;
    if (!child) return;
    server = undefined;
    child.ref();
    child.kill(mode === "fast" ? "SIGINT" : "SIGQUIT");
    await once(child, "exit");
  }

  async function createDatabase(clauses = "") {
    await start();
    const name = `test_${++count}`;
    await query("postgres", `CREATE DATABASE ${name} ${clauses}`);
    const url = urlOf(name);
    const client = (program: string, args: string[], input?: string) =>
      execFileSync(join(programs!, program), [...args, url], { input, encoding: "utf8" });
    return {
      url,
      port,
      start,
      stop,
      restart: (mode?: "fast" | "immediate") => stop(mode).then(start),
      query: (text: string, values?: unknown[]) => query(name, text, values),
      dump: () => client("pg_dump", ["--no-owner", "--no-privileges", "--inserts"]),
      restore: (sql: string) => void client("psql", ["-X", "-q", "-v", "ON_ERROR_STOP=1"], sql),
      drop: () => start().then(() => query("postgres", `DROP DATABASE ${name} WITH (FORCE)`)),
    };
  }
  return { createDatabase };
}

/**
 * An empty database for the current test, which is skipped without PostgreSQL. Call it before starting whatever uses
 * it, so that it is dropped last. `stop`, `start` and `restart` act on the whole cluster.
 */
export async function createDatabase(test: Mocha.Context, clauses?: string) {
  if (!findPrograms()) need(test, "initdb", "apt-get install postgresql");
  const cluster: Awaited<ReturnType<typeof createCluster>> = await (globalThis[
    Symbol.for("stemcode.postgres")
  ] ??= createCluster());
  const database = await cluster.createDatabase(clauses);
  afterTest(database.drop);
  return database;
}
