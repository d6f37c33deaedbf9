import assert from "node:assert/strict";
import { once } from "node:events";
import { get } from "node:http";
import { settingsSchema } from "../../src/config/settings-schema.ts";
import { planCommand } from "../../src/shell/plan-command.ts";
import { afterTest } from "../../../acp-server/test/support/cleanup.ts";
import { planAsGiven } from "../../src/shell/command-plan.ts";
import { openSessionNetwork } from "../../src/shell/network/session-network.ts";
import { openSharedLoopback, parseLsof } from "../../src/shell/network/shared-loopback.ts";
import { buildSeatbeltArgs } from "../../src/shell/sandbox/seatbelt.ts";
import { loadParser } from "../../src/shell/syntax/parser.ts";
import { all, assertVerdicts, BUILD, createFixture, PLAN } from "./fixture.ts";

/** A fixture that judges lines as Windows would: PowerShell, and no sandbox. */
async function createWindows(permissions) {
  const fixture = createFixture({ files: { "a.txt": "", ".env": "" }, permissions });
  const context = {
    ...fixture,
    dialect: "powershell",
    parse: await loadParser("powershell"),
    mode: settingsSchema.parse({ Application: { Permissions: permissions } }).Application.Permissions
      .sandboxMode,
    support: { kind: "missing" },
  };
  async function judge(line, { limits = BUILD } = {}) {
    const plan = await planCommand({ line }, { ...context, limits });
    return fixture.policy.judge({
      tool: "shell_command",
      tag: "bash",
      effects: [{ kind: "command", plan }],
      limits,
    });
  }
  return { judge };
}

describe("PowerShell", () => {
  it("is judged command by command", async () => {
    const fixture = await createWindows({
      sandboxMode: "danger-full-access",
      shell: { deny: { commands: ["git push", "rm -r"] } },
    });
    await assertVerdicts(fixture, {
      ...all("allow", [
        "Get-ChildItem | Select-Object -First 5",
        "type a.txt; git status 2>&1",
        "git log --oneline 2>$null",
      ]),
      ...all("always npm test", [
        "dir; npm test",
        "dir && npm test",
        'echo "a $(npm test)"',
        "& 'npm' test",
        "iex 'npm test'",
      ]),
      ...all("every time", [
        "Remove-Item a.txt",
        "DEL a.txt",
        "ls | % { ri $_ }",
        "echo x > a.txt",
        "echo x >a.txt",
        "Set-Content -Path a.txt -Value x",
        "Copy-Item -Destination a.txt -Path b",
        "[IO.File]::Delete('a.txt')",
        "(gi a.txt).Delete()",
        "& $tool",
        "$env:PATH = '.'",
        "git.exe reset --hard",
        "cmd /c del a.txt",
      ]),
      ...all("deny", ["dir; GIT.EXE push", "pwsh -Command 'git push'"]),
      "echo x > new.txt": "always edits",
      "Get-Content .env": "person",
      "Get-Content env:KEY": "always Get-Content",
      "ls -Recurse | Select-String KEY": "always Select-String",
    });
  });

  it("asks a person for every command without a sandbox, until `always` covers its prefix", async () => {
    const fixture = await createWindows({ auto_approve_all_tools: true });
    const { always, needsPerson } = await fixture.judge("npm test");
    assert.deepEqual([always.label, needsPerson], ["npm test without a sandbox", true]);
    always.grant();
    await assertVerdicts(fixture, {
      "npm test -- x": "allow",
      "npm test; dir": "person",
      "npm ci": "person",
    });
    await assertVerdicts(fixture, { "npm test": "deny", dir: "person" }, { limits: PLAN });
  });
});

describe("the sandbox-exec profile", () => {
  const layout = {
    wide: true,
    readable: ["/Users/me/app/.git"],
    writable: ["/Users/me/app", "/Users/me/.stemcode/package-caches/1"],
    hidden: ["/Users/me/.stemcode", '/Users/me/app/a") (allow default) (".pem'],
    network: { access: "none" },
    temp: "/private/var/t",
  };

  /** What the profile allows on a path, by its rule that the last match decides. */
  function findAccess(args, path) {
    const values = Object.fromEntries(
      args.filter((_, index) => args[index - 1] === "-D").map((pair) => pair.split(/=(.*)/)),
    );
    const access = { read: args[1].includes("\n(allow file-read*)\n"), write: false };
    for (const [, verdict, operations, name] of args[1].matchAll(
      /^\((allow|deny) (file-.*) \(subpath \(param "(\w+)"\)\)\)$/gm,
    )) {
      if (!`${path}/`.startsWith(`${values[name]}/`)) continue;
      for (const kind of ["read", "write"]) if (operations.includes(kind)) access[kind] = verdict === "allow";
    }
    return (access.read ? "r" : "") + (access.write ? "w" : "");
  }

  it("lets a deeper path override its folder", () => {
    const expected = {
      "/Users/me/app/src/a": "rw",
      "/Users/me/app/.git/config": "r",
      "/Users/me/notes": "r",
      "/Users/me/.stemcode/credentials": "",
      "/Users/me/.stemcode/package-caches/1/npm": "rw",
      "/private/var/t/x": "rw",
      [layout.hidden[1]]: "",
    };
    const args = buildSeatbeltArgs(layout);
    assert.deepEqual(
      Object.fromEntries(Object.keys(expected).map((path) => [path, findAccess(args, path)])),
      expected,
    );
    assert.equal(findAccess(buildSeatbeltArgs({ ...layout, wide: false }), "/Users/me/notes"), "");
  });

  it("denies by default, holds no path of the user's, and opens the network only on request", () => {
    const [, profile] = buildSeatbeltArgs(layout);
    assert.match(profile, /^\(version 1\)\n\(deny default\)/);
    assert.equal(profile.split("(").length, profile.split(")").length);
    assert.doesNotMatch(profile, /Users|allow default|"\*:\*"|remote ip/);
    assert.match(
      buildSeatbeltArgs({ ...layout, network: { access: "full" } })[1],
      /network-outbound \(remote ip "\*:\*"\)/,
    );
  });

  it("opens only the proxy, the session's ports and the approved ones, and gives the proxy a password", async () => {
    // As `lsof -F gn` prints them. Group 7 is a command of the session's.
    const listeners = parseLsof(
      "p7\ng7\nf3\nn*:5173\nf4\nn[::1]:3000\np8\ng8\nf3\nn127.0.0.1:3000\nf4\nn*:5432\nf5\nn*:6379\nf6\nn*:9200\n",
    );
    const network = await openSessionNetwork(
      openSharedLoopback(() => listeners),
      { root: "/nonexistent", env: { HOME: "/nonexistent" } },
    );
    afterTest(() => network.close());
    const { signal } = new AbortController();
    const decide = async (host) => assert.equal(host, "localhost:5432");
    const join = (line) => network.join(planAsGiven(line, "/nonexistent", {}), decide, signal);
    (await join("vite")).started(7);
    const member = await join("check localhost:5173 localhost:5432 localhost:6379");
    const proxy = new URL(member.variables({}).HTTPS_PROXY);
    const [, profile] = buildSeatbeltArgs({ ...layout, network: member.policy });
    assert.deepEqual(
      [...profile.matchAll(/remote ip "(.*?)"/g)].map(([, address]) => address),
      [proxy.port, 5173, 5432].map((port) => `localhost:${port}`),
    );
    assert.match(proxy.password, /^\w{32}$/);
    assert.equal((await once(get(proxy.origin, { agent: false }), "response"))[0].statusCode, 407);
    assert.match((await member.takeNotes()).join(), /refused the connection to localhost:6379/);
  });
});
