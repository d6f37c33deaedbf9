import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { delimiter, join } from "node:path";
import { need } from "../support/programs.ts";
import { call, say } from "../support/scripted-provider.ts";
import { startServer } from "../support/server.ts";
import { eventually } from "../support/wait.ts";
import { API_KEY, createWorld } from "../support/world.ts";

async function serve(test: Mocha.Context, flags: string[] = []) {
  need(test, "bwrap", "apt-get install bubblewrap");
  const world = await createWorld({ git: true, files: { "a.txt": "one\r\n", "gone.txt": "x\n" } });
  const args = ["--allow-repository", world.base, ...flags];
  const server = await startServer(world, { args });
  const api = await server.signIn();
  const key = await api.create({ execution: "cloud", repository: world.root });
  const stream = await api.stream(key);
  /** Has the model run a command, and gives what it is told. */
  async function run(command: string) {
    world.provider.reply(call("shell_command", { command }), say("Done."));
    await api.send(key, "go");
    await stream.next("turn_complete");
    return world.provider.results().at(-1)!;
  }
  return { world, args, server, api, key, stream, run };
}

function isRunning(marker: string): boolean {
  return fs.readdirSync("/proc").some((id) => {
    try {
      return /^\d+$/.test(id) && fs.readFileSync(`/proc/${id}/cmdline`, "latin1").includes(marker);
    } catch {
      return false;
    }
  });
}

describe("cloud execution under `stemcode serve`", () => {
  it("works on a clone, without the server's files or key, and gives a patch that git applies", async function () {
    const { world, server, api, key, run } = await serve(this);
    const look = `cat /proc/[0-9]*/environ | grep -ac ${API_KEY.slice(0, 12)}; ls ${server.home} 2>&1`;
    const work =
      "printf 'two\\r\\n' >> a.txt; rm gone.txt; git commit -qam Work; printf '\\0\\377' > 'b ä'; chmod +x b*; touch x.pem";
    assert.match(await run(`${look}; ${work}`), /^0\nls: .*No such file/);
    assert.equal(world.git("status", "--porcelain"), "");

    const patch = Buffer.from(await (await api.raw("GET", `/sessions/${key}/patch`)).arrayBuffer());
    assert.match(patch.toString(), /^# Left out\. Files that hold credentials: x\.pem\.\n/);
    execFileSync("git", ["apply", "--whitespace=nowarn"], { cwd: world.root, env: world.env, input: patch });
    assert.deepEqual(
      [world.read("a.txt"), world.bytes("b ä"), world.exists("gone.txt")],
      ["one\r\ntwo\r\n", Buffer.of(0, 255), false],
    );
    assert.ok(fs.statSync(world.path("b ä")).mode & 0o100);

    for (const repository of [server.home, "/etc"])
      assert.match(
        await (await api.raw("POST", "/sessions", { execution: "cloud", repository })).text(),
        /may clone/,
      );
  });

  it("tells the model which limit a command passed, and goes on", async function () {
    const { run } = await serve(this, ["--cloud-memory", "300", "--cloud-disk", "8"]);
    assert.match(
      await run(`node -e "globalThis.kept = Buffer.alloc(4e8, 1); setInterval(() => {}, 1000)"`),
      /memory limit of 300 MB/,
    );
    assert.match(
      await run("for i in 1 2 3; do head -c 4M /dev/urandom > /tmp/$i; done; sleep 100"),
      /disk limit of 8 MB/,
    );
    assert.match(await run("pkill node; cat a.txt"), /^one/);
  });

  it("ends its commands when the server is killed, and undoes them after a restart", async function () {
    const { world, args, server, api, key } = await serve(this);
    const marker = randomUUID();
    world.provider.reply(
      call("shell_command", { command: `echo two > a.txt; exec -a ${marker} sleep 100` }),
      say("Done."),
    );
    await api.send(key, "go");
    await eventually(() => isRunning(`${marker}\u0000100`));
    await server.kill();
    await eventually(() => !isRunning(marker));

    const again = api.at(await startServer(world, { args }));
    const stream = await again.stream(key, { lastEventId: "0" });
    await stream.next("turn_complete");
    assert.match(world.provider.results().at(-1)!, /unknown/);
    const download = async () => (await again.raw("GET", `/sessions/${key}/patch`)).text();
    assert.match(await download(), /^\+two$/m);
    await again.send(key, "/undo");
    await stream.next("turn_complete");
    assert.equal(await download(), "");
  });

  it("is refused without a sandbox, with the reason", async () => {
    const world = await createWorld();
    world.write(
      "bin/bwrap",
      "#!/bin/sh\necho 'bwrap: No permissions to create a new namespace' >&2\nexit 1\n",
      world.base,
    );
    fs.chmodSync(join(world.base, "bin/bwrap"), 0o755);
    const PATH = [join(world.base, "bin"), process.env.PATH].join(delimiter);
    const api = await (await startServer(world, { env: { PATH } })).signIn();
    const key = await api.create();
    const refusals = [
      await api.raw("POST", "/sessions", { execution: "cloud" }),
      await api.raw("POST", `/sessions/${key}/execution`, { mode: "cloud" }),
    ];
    for (const response of refusals) {
      const { error }: any = await response.json();
      assert.equal(error.code, "refused");
      assert.match(
        error.message,
        /No permissions to create a new namespace.*user namespaces|must run on Linux/,
      );
    }
  });
});
