import assert from "node:assert/strict";
import { join } from "node:path";
import ignore from "ignore";
import { eventually } from "../../../acp-server/test/support/wait.ts";
import { describeEnvironment } from "../../src/executor/describe.ts";
import { searchText } from "../../src/workspace/search-text.ts";
import { BUILD, createFixture, PLAN, summarise } from "../shell/fixture.ts";

/** Checks a table whose keys are an effect and a path, such as `write a.txt`. */
function assertFiles(fixture, expected, limits = BUILD) {
  const judge = (key) => summarise(fixture.judgeFile(...key.split(" "), limits));
  assert.deepEqual(Object.fromEntries(Object.keys(expected).map((key) => [key, judge(key)])), expected);
}

const EVERY_TIME = {
  "delete a.txt": "every time",
  "write .stemcode/agent-profile.json": "every time",
  "write .stemcode/agents/x.md": "every time",
  "write .VSCode/tasks.json": "every time",
  "write app/.husky/pre-commit": "every time",
  "write .stemcode/memory/decisions.md": "always changes to team memory",
  "write ../outside.txt": "person",
  "write ../home/.stemcode/trust.json": "person",
  "read .env": "person",
  "write .git/config": "deny",
  "write sub/.GIT/hooks/x": "deny",
};

describe("the policy on files", () => {
  it("allows reads and asks for changes by default", () => {
    const fixture = createFixture({ files: { ".stemcode/.stemcodeignore": "\ufeffprivate/\r\n" } });
    assertFiles(fixture, {
      ...EVERY_TIME,
      "read a.txt": "allow",
      "read .env.example": "allow",
      "read ../outside.txt": `always reads in ${fixture.base}`,
      "write a.txt": "always edits",
      "read private/p": "deny",
      "write private/p": "deny",
    });
  });

  it("keeps asking for what matters after `always`, a broad rule or auto-approval", () => {
    const granted = createFixture();
    granted.judgeFile("write", "a.txt").always.grant();
    const ruled = createFixture({
      permissions: { rules: [{ tools: ["edit", "read"], patterns: ["**"], mode: "Allow" }] },
    });
    const automatic = createFixture({ permissions: { auto_approve_all_tools: true } });
    for (const fixture of [granted, ruled, automatic])
      assertFiles(fixture, { ...EVERY_TIME, "write src/b.ts": "allow" });
    void granted.policy.reset();
    assertFiles(granted, { "write src/b.ts": "always edits" });
  });

  it("hides and denies a name however its accents are composed", () => {
    const [joined, apart] = ["caf\u00e9", "cafe\u0301"];
    const fixture = createFixture({
      files: { ".stemcodeignore": `${joined}.txt\n${apart}.md\n` },
      permissions: { rules: [{ tools: ["edit"], patterns: [`${joined}/**`], mode: "Deny" }] },
    });
    assertFiles(fixture, {
      [`read ${apart}.txt`]: "deny",
      [`read ${joined}.md`]: "deny",
      [`write ${apart}/a`]: "deny",
    });
  });

  it("keeps what a rule denies out of searches, wherever the file and the pattern start", async () => {
    const names = [
      "a.txt",
      "app/taxes.txt",
      "notes/n.txt",
      "../docs/b.txt",
      "../docs/bank/c.txt",
      "../docs/d.csv",
    ];
    const fixture = createFixture({ files: Object.fromEntries(names.map((name) => [name, "needle"])) });
    const { base, paths, policy } = fixture;
    const patterns = [`${base}/**/taxes.txt`, `${base}/w*/notes/`, `${base}/docs/bank/**`, "*.csv"];
    void policy.override({ tools: ["read"], patterns, mode: "Deny" });
    const readable = names.filter((name) => fixture.judgeFile("read", name).mode !== "deny");
    assert.deepEqual(readable, ["a.txt", "../docs/b.txt"]);
    const query = { path: base, isFile: false, query: "needle" };
    const found = await searchText(paths, query, new AbortController().signal);
    assert.deepEqual(
      found.map(({ name }) => name),
      [join(base, "docs/b.txt"), "a.txt"],
    );
    // The index and git are given only the patterns.
    assert.deepEqual(ignore().add(paths.listHiding()).filter(names.slice(0, 3)), ["a.txt"]);
  });

  it("knows a hidden folder in a command's arguments and in git's status", async () => {
    const fixture = createFixture({ files: { ".stemcodeignore": "private/\n", "private/p": "" } });
    fixture.sh("git init -q");
    assert.match(
      (await fixture.judge("tar cf - private", { unsandboxed: true })).reason,
      /hidden from the agent/,
    );
    const facts = { shell: "bash", withGit: true };
    // The status is left out when git is slow.
    const text = await eventually(async () => {
      const described = await describeEnvironment(fixture.paths, facts, new AbortController().signal);
      return described.includes("Uncommitted") && described;
    });
    assert.doesNotMatch(text, /private/);
  });

  it("follows links, and the repository's own hook folder", () => {
    const fixture = createFixture({ files: { "editor/tasks.json": "", ".env": "" } });
    fixture.sh(
      "git init -q; git config core.hooksPath tools/hooks; ln -s editor .vscode; ln -s .. up; ln -s .env plain",
    );
    assertFiles(fixture, {
      "write editor/tasks.json": "every time",
      "write tools/hooks/pre-push": "every time",
      "write up/x": "person",
      "read plain": "person",
    });
  });

  it("puts a deny first, then the session, then the last rule that matches", () => {
    const rules = [
      { tools: ["edit"], mode: "Allow" },
      { tools: ["file_write"], patterns: ["db/**"], mode: "Ask" },
      { tools: ["Edit"], patterns: ["*.lock"], mode: "Deny" },
      { tools: ["read"], patterns: ["./notes"], mode: "Deny" },
    ];
    const fixture = createFixture({ permissions: { rules } });
    assertFiles(fixture, {
      "write a": "allow",
      "write db/x.sql": "always edits (db/**)",
      "write app/yarn.lock": "deny",
      "read notes/a": "deny",
      "read app/notes/a": "allow",
    });
    assert.ok(fixture.paths.classify(join(fixture.root, "notes/a")).hidden, "searches must skip it too");
    void fixture.policy.override({ tools: ["edit"], patterns: [], mode: "Allow" });
    assertFiles(fixture, { "write db/x.sql": "allow", "write app/yarn.lock": "deny" });
    assertFiles(createFixture({ permissions: { rules, file_write: "Deny", file_delete: "Allow" } }), {
      "write a": "deny",
      "delete a": "allow",
    });
  });

  it("opens a secret or an outside folder only by naming it", () => {
    const fixture = createFixture();
    void fixture.policy.override({ tools: ["read"], patterns: [".env.test"], mode: "Allow" });
    void fixture.policy.override({
      tools: ["edit"],
      patterns: [join(fixture.base, "shared")],
      mode: "Allow",
    });
    fixture.judgeFile("read", "a.pem").always.grant();
    assertFiles(fixture, {
      "read .env.test": "allow",
      "read a.pem": "allow",
      "read b.pem": "person",
      "read .env": "person",
      "write ../shared/x": "allow",
      "write ../shared2/x": "person",
    });
  });

  it("holds an agent to its limits", () => {
    const fixture = createFixture({ permissions: { auto_approve_all_tools: true, file_delete: "Allow" } });
    assertFiles(fixture, { "read a": "allow", "write a": "deny", "delete a": "deny" }, PLAN);
    assertFiles(
      fixture,
      { "write src/a": "allow", "write docs/a.md": "allow", "write src2/a": "deny", "delete a": "deny" },
      { ...BUILD, paths: ["src", "docs/*.md"] },
    );
    assertFiles(fixture, { "read a": "allow", "write a": "deny" }, { ...BUILD, tools: ["file_read"] });
  });

  it("judges hosts and the tools of servers", () => {
    const rules = [
      { tools: ["webfetch"], patterns: ["example.com"], mode: "Allow" },
      { tools: ["mcp__db__*"], mode: "Deny" },
    ];
    const { policy } = createFixture({ permissions: { rules } });
    const fetch = (host) =>
      summarise(
        policy.judge({
          tool: "web_fetch",
          tag: "webfetch",
          effects: [{ kind: "network", host }],
          limits: PLAN,
        }),
      );
    const use = (tool, limits = BUILD) => summarise(policy.judge({ tool, tag: "mcp", effects: [], limits }));
    assert.deepEqual(
      [fetch("docs.example.com"), fetch("notexample.com")],
      ["allow", "always requests to notexample.com"],
    );
    assert.deepEqual(
      [use("mcp__db__drop"), use("mcp__docs__find"), use("mcp__docs__find", PLAN)],
      ["deny", "always mcp__docs__find", "deny"],
    );
  });
});
