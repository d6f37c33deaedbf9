import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, rmSync, utimesSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { afterTest } from "../../../acp-server/test/support/cleanup.ts";
import { needSandbox } from "../../../acp-server/test/support/programs.ts";
import { locateAsset } from "../../src/system/assets.ts";
import { BUILD, createFixture, PLAN } from "./fixture.ts";

const BLOCKED = /Read-only file system|Operation not permitted/;
const connect = (target) =>
  `node -e 'require("net").connect(${target}).on("connect", () => { console.log("reached"); process.exit(); })'`;

async function listen(...address) {
  const server = createServer((socket) => socket.on("error", () => {}).end());
  await once(server.listen(...address), "listening");
  afterTest(() => void server.close());
  return server;
}

describe("the sandbox", () => {
  before(function () {
    needSandbox(this);
  });

  it("lets a command write in the workspace and nowhere else, and says so", async () => {
    // Not under /tmp, which the sandbox replaces whole.
    const outside = mkdtempSync(locateAsset("../node_modules/.sandbox-test-"));
    afterTest(() => rmSync(outside, { recursive: true }));
    const fixture = createFixture();
    fixture.sh(`ln -s '${outside}' link`);
    const output = await fixture.run(`touch mine '${outside}/a' link/b ../c`);
    assert.match(output, BLOCKED);
    assert.match(output, /ask again with `unsandboxed`/);
    assert.deepEqual(
      [fixture.exists("mine"), fixture.exists("../c"), readdirSync(outside)],
      [true, false, []],
    );
    await fixture.run(`touch '${outside}/a'`, { unsandboxed: true });
    assert.deepEqual(readdirSync(outside), ["a"]);
  });

  it("is not blamed for a program's own errors", async () => {
    const fixture = createFixture();
    const fail = (words: string) => fixture.run(`touch made; echo '${words}'; false`);
    for (const words of [
      "ModuleNotFoundError",
      "FileNotFoundError",
      "Could not resolve ./a.js",
      "numberOfSteps",
      "filePermissions",
    ])
      assert.doesNotMatch(await fail(words), /sandbox/, words);
    for (const words of [
      "getaddrinfo ENOTFOUND a",
      "Could not resolve host: a",
      "ssh: Could not resolve hostname a",
    ])
      assert.match(await fail(words), /sandbox has no network/, words);
  });

  it("keeps a private temporary folder for the session", async () => {
    const fixture = createFixture({ permissions: { sandboxMode: "read-only" } });
    assert.match(await fixture.run('echo kept > "$TMPDIR/note"; touch x'), /sandbox is read-only/);
    assert.match(await fixture.run('cat "$TMPDIR/note"'), /^kept/);
    assert.doesNotMatch(await createFixture().run('cat "$TMPDIR/note"'), /kept/);
    assert.ok(!fixture.exists("x"));
  });

  it("enforces an agent's limits even with full access", async () => {
    const fixture = createFixture({
      files: { "src/a": "" },
      permissions: { sandboxMode: "danger-full-access" },
    });
    const write = (name) => `node -e 'require("fs").writeFileSync("${name}", "")'`;
    await fixture.run(write("x"), { limits: { ...PLAN, shellMode: "default" } });
    assert.match(
      await fixture.run(`${write("src/y")}; ${write("z")}`, { limits: { ...BUILD, paths: ["src"] } }),
      /write only to/,
    );
    assert.deepEqual(["x", "src/y", "z"].map(fixture.exists), [false, true, false]);
  });

  it("lets a command serve itself, and keeps sockets in temporary folders out of reach", async () => {
    const fixture = createFixture();
    const serve = `node -e 'const s = require("http").createServer((_, r) => r.end("own")).listen(0, "127.0.0.1", async () => { console.log(await (await fetch("http://127.0.0.1:" + s.address().port)).text()); process.exit(); })'`;
    assert.match(await fixture.run(serve), /^own/);
    const path = join(fixture.base, "socket");
    await listen(path);
    assert.doesNotMatch(await fixture.run(connect(`"${path}"`), { network: true }), /^reached/);
    assert.match(await fixture.run(connect(`"${path}"`), { unsandboxed: true }), /^reached/);
  });

  if (process.platform === "linux") {
    it("has its own loopback until the network is approved, and no capabilities", async () => {
      const fixture = createFixture();
      const line = connect(`${(await listen(0, "127.0.0.1")).address().port}, "127.0.0.1"`);
      assert.match(await fixture.run(line), /ECONNREFUSED[^]*only this session's servers/);
      assert.match(await fixture.run(line, { network: true }), /^reached/);
      assert.match(await fixture.run("node -v && grep CapEff /proc/self/status"), /CapEff:\s+0+\n/);
    });
  }

  it("hides credential folders and provider keys, even when the workspace is the user's home", async () => {
    const files = {
      "../home/.ssh/id": "CANARY",
      "../home/.stemcode/credentials": "CANARY",
      "../home/notes": "plain",
    };
    const key = "CANARY-0123456789";
    for (const folder of ["", "../home"]) {
      const env = {
        STEMCODE_API_KEY: key,
        MY_COPY: key,
        OPENAI_API_KEY: "CANARY",
        STEMCODE_ACP_AUTH_TOKEN: "CANARY",
        OTHER: "visible",
      };
      const fixture = createFixture({ files, folder, env });
      const output = await fixture.run("env; cat $HOME/.ssh/id $HOME/.stemcode/credentials");
      assert.match(output, /OTHER=visible/);
      assert.doesNotMatch(output, /CANARY/);
    }
  });

  it("shows an inspection no secret, hidden or outside file, however it looks for one", async () => {
    const secret = "K=CANARY\n";
    const files = {
      ".env": secret,
      "a/b/id_rsa": secret,
      "private/p": secret,
      "notes.md": secret,
      "../outside": secret,
      "plain.txt": "K=plain\n",
      ".stemcode/.stemcodeignore": "private/\n",
    };
    const permissions = { rules: [{ tools: ["read"], patterns: ["notes.md"], mode: "Deny" }] };
    const fixture = createFixture({ files, permissions, env: { SERVICE_TOKEN: "CANARY" } });
    fixture.sh("ln -s a/b/id_rsa link; ln -s a/b deep");
    for (const line of [
      "grep -R K= .",
      "rg -uu K=",
      "cat .e* */* */*/* *",
      "find . -type f | xargs cat",
      'f=../outside; cat "$f" .e""n? plain.txt',
      "cat deep/../b/id_rsa plain.txt",
      "echo $SERVICE_TOKEN K=plain",
    ]) {
      assert.equal((await fixture.judge(line)).mode, "allow", line);
      const output = await fixture.run(line);
      assert.match(output, /K=plain/, line);
      assert.doesNotMatch(output, /CANARY/, line);
    }
    fixture.write("a/late.pem", secret);
    assert.doesNotMatch(await fixture.run("grep -r K= ."), /CANARY/);
    fixture.judgeFile("read", ".env").always.grant();
    assert.deepEqual((await fixture.run("grep -rs CANARY .")).match(/.*CANARY/g), ["./.env:K=CANARY"]);
  });

  it("shows an approved outside folder, but not the secrets in it", async () => {
    const fixture = createFixture({ files: { "../other/a": "K=plain\n", "../other/.env": "K=CANARY\n" } });
    const output = await fixture.run("grep -r K= ../other");
    assert.match(output, /K=plain/);
    assert.doesNotMatch(output, /CANARY/);
    assert.doesNotMatch(await fixture.run('ls ../other/.env; f=../other/.env; cat "$f"'), /CANARY/);
  });

  it("keeps committed secrets out of git's output, without making them look changed", async () => {
    const fixture = createFixture({
      files: {
        "test.pem": "CANARY\n",
        "private/p": "CANARY\n",
        ".env.example": "plain\n",
        ".stemcode/.stemcodeignore": "/private/\n",
      },
    });
    fixture.sh("git init -q; git add -A; git commit -qm one");
    assert.equal(await fixture.run("git status --short && git diff"), "[exit code 0]");
    fixture.write("test.pem", "CANARY two\n");
    const output = await fixture.run("git diff; git log -p; git grep -e ANAR");
    assert.match(output, /\+plain/);
    assert.doesNotMatch(output, /CANARY/);
  });

  it("gives an approved command the workspace's secret files as they are", async () => {
    const fixture = createFixture({ files: { "test.pem": "key\n" } });
    fixture.sh("git init -q");
    await fixture.run("grep -r key . ; git add -A && git commit -qm one");
    assert.equal(fixture.sh("git show HEAD:test.pem"), "key\n");
  });

  it("keeps what a command caches away from the user's own caches", async () => {
    const fixture = createFixture({ files: { "../home/.npm/mine": "" } });
    const folders = '"${npm_config_cache:-$HOME/.npm}" "$CARGO_HOME"';
    assert.equal(await fixture.run(`for f in ${folders}; do echo cached > "$f/new"; done`), "[exit code 0]");
    assert.equal(
      await fixture.run(`for f in ${folders}; do tee < "$f/new"; done`),
      "cached\ncached\n[exit code 0]",
    );
    assert.deepEqual(
      [readdirSync(join(fixture.home, ".npm")), existsSync(join(fixture.home, ".cargo"))],
      [["mine"], false],
    );
  });

  it("removes the caches of a workspace that has not been used for a month", async () => {
    const caches = "../home/.stemcode/package-caches";
    const fixture = createFixture({ files: { [`${caches}/old/x`]: "", [`${caches}/recent/x`]: "" } });
    utimesSync(join(fixture.root, caches, "old"), 0, 0);
    await fixture.run("touch x");
    assert.deepEqual([fixture.exists(`${caches}/old`), fixture.exists(`${caches}/recent`)], [false, true]);
  });

  it("protects governing files from all but git's own checkout", async () => {
    const fixture = createFixture({
      files: { ".vscode/tasks.json": "one", ".stemcode/agent-profile.json": "{}" },
    });
    fixture.sh(
      "git init -q; git add -A; git commit -qm one; git checkout -qb two; printf two > .vscode/tasks.json; git commit -qam two",
    );
    const output = await fixture.run(
      'git checkout -q two; node -e \'fs.writeFileSync(".vscode/tasks.json", "x")\'; mv .stemcode old',
    );
    assert.match(output, /Use the edit tools/);
    assert.deepEqual([fixture.read(".vscode/tasks.json"), fixture.exists("old")], ["two", false]);
    await fixture.run("git checkout -q main && git status");
    assert.equal(fixture.read(".vscode/tasks.json"), "one");
  });
});
