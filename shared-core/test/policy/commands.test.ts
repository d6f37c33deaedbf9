import assert from "node:assert/strict";
import { needSandbox } from "../../../acp-server/test/support/programs.ts";
import { all, assertVerdicts, BUILD, createFixture, PLAN, summarise } from "../shell/fixture.ts";

const files = {
  "a.txt": "a\n",
  "b.txt": "b\n",
  "src/c.ts": "c\n",
  "src/.env": "K=v\n",
  ".env": "K=v\n",
  ".env.example": "K=\n",
  "../outside.txt": "x\n",
};

describe("the policy on commands", () => {
  before(function () {
    needSandbox(this);
  });

  it("lets inspection run without a question", async () => {
    await assertVerdicts(
      createFixture({ files }),
      all("allow", [
        "cd src && git status && grep -n x c.ts | head",
        "ls -la; pwd\ncat a.txt 2>/dev/null || echo none >&2",
        "git --no-pager log --oneline -5 && git diff HEAD~1 -- src && git branch -a && git stash list",
        "find . -name '*.ts' -not -path './node_modules/*' | xargs wc -l | sort -n | tail -3",
        "find src -type f -exec grep -l x {} +",
        "sed -n '1,20p' a.txt; sed 's/a/b/g' a.txt; awk -F: '{print $1}' a.txt; cut -d / -f 1 a.txt",
        'for f in src/*.ts; do echo "$f: $(wc -l < "$f")"; done',
        "[ -f a.txt ] && LC_ALL=C sort a.txt | uniq -c",
        "grep -rn .env --include='*.ts' . ; ls -l .env; cat .env.example",
        "git grep -A 3 process.env src; git log -S process.env",
        "diff <(sort a.txt) <(sort b.txt)",
        "cd src && ls .. && cd .. && ls",
        "F=a.txt; sed -e s/a/b/ $F",
        "bash -c 'ls src'; timeout 5 cat a.txt; command -v node; node --version; ls /usr/bin",
        "cat <<'EOF'\n$(rm a.txt) `rm b.txt`\nEOF",
        "ls \\\n  src # rm a.txt",
      ]),
    );
  });

  it("finds a command wherever it stands", async () => {
    const fixture = createFixture({ files, permissions: { shell: { allow: { commands: ["ls"] } } } });
    await assertVerdicts(
      fixture,
      all("always touch", [
        "ls && touch x",
        "ls\ntouch x",
        "ls | touch x",
        "ls & touch x",
        "ls $(touch x)",
        "ls `touch x`",
        'ls "a $(touch x)"',
        "ls <(touch x)",
        "(ls; { touch x; })",
        "a=$(touch x)",
        "if ls; then touch x; fi",
        "case a in a) touch x;; esac",
        "env LANG=C touch x",
        "ls | xargs -n 1 touch",
        "sh -c 'ls; touch x'",
        "eval touch x",
        "trap 'touch x' EXIT",
        "time nice -n 5 timeout 3 touch x",
        "find . -exec touch {} \\;",
        "cat <<EOF\n$(touch x)\nEOF",
        "cat <<EOF && touch x\ntext\nEOF",
        "t\\ouch x",
        "'tou'\"ch\" x",
      ]),
    );
    await assertVerdicts(fixture, {
      "ls > x": "always edits",
      "ls >> a.txt": "always edits",
      "{ ls; } &> x": "always edits",
      "./ls": "always ./ls",
      "PATH=.; ls": "always setting PATH",
      "GIT_PAGER=x; git log": "always setting GIT_PAGER",
      "pnpm -w lint": "always pnpm lint",
      "python3 - <<EOF\nprint(1)\nEOF": "always python3",
      "PATH=. ls": "always setting PATH",
      "export NODE_OPTIONS=-r; ls": "always setting NODE_OPTIONS",
      'export "PATH=$a"; ls': "always export",
      "sort a.txt 2>&1 -o x": "always sort",
      "sed -n 'w x' a.txt": "always sed",
      "awk '{print > \"x\"}' a.txt": "always awk",
      "rg --pre ./run x": "always rg",
      "git diff --output=x": "always git diff",
      "git branch topic": "always git branch",
      "npm run build && python3 -m pytest -q && npx vitest run":
        "always npm run build, python3 -m pytest, npx vitest",
      "git commit -m \"$(cat <<'EOF'\nFix `a`\nEOF\n)\"": "always git commit",
    });
  });

  it("asks every time for what it cannot read with certainty", async () => {
    await assertVerdicts(
      createFixture({ files }),
      all("every time", [
        "ls 'open",
        "if ls",
        "$cmd x",
        "{touch,x}",
        'sh -c "$x"',
        "echo ls | sh",
        "git -c core.pager=x log",
        "git reset $x",
        "l\\\ns",
        "ls\n\\touch x",
        "[ a > x ]",
        "echo ${a:-`touch x`}",
        "echo `echo \\`touch x\\``",
        "ls a\r# ; touch x",
        "cat <<EOF\n  $(touch x)\nEOF",
        "cat <<EOF\n`touch x`\nEOF",
        "test -v 'a[$(touch x)]'",
        "echo ${a@P}",
        "echo && <<<$ touch x",
        "echo 2$\\\t\ntouch x",
        "echo }\\ #<(touch x)",
        "echo =~ >x ]",
        "echo == \ntouch x",
      ]),
    );
  });

  it("asks for a destructive command every time, whatever allows it", async () => {
    const permissions = {
      auto_approve_all_tools: true,
      shell_default: "Allow",
      file_write: "Allow",
      shell: { allow: { commands: ["*"] } },
    };
    const fixture = createFixture({ files, permissions });
    await assertVerdicts(fixture, {
      ...all("every time", [
        "rm a.txt",
        "/bin/rm -rf src",
        "mv a.txt b.txt",
        "cp a.txt b.txt",
        "cp src/c.ts src",
        "echo > a.txt",
        "cd src && echo > c.ts",
        'echo > "$f"',
        "echo | tee a.txt",
        "sed -i s/a/b/ a.txt",
        "sed -Ei.bak s/a/b/ a.txt",
        "perl -pi -e s/a/b/ a.txt",
        "truncate -s 0 a.txt",
        "dd of=a.txt",
        "find . -delete",
        "find . -exec rm {} +",
        "ls | xargs rm",
        "sudo rm x",
        "npx rimraf dist",
        "git reset --hard",
        "git -C src reset --har",
        "git clean -fd",
        "git restore .",
        "git checkout -- a.txt",
        "git checkout .",
        "git stash drop",
        "git push -f",
        "git push origin +main",
        "git push --force-with-lease",
        "git branch -D topic",
        "touch .vscode/tasks.json",
      ]),
      ...all("allow", [
        "cp a.txt new.txt",
        "cp a.txt src",
        "echo > new.txt",
        "echo >> a.txt",
        "echo | tee -a a.txt",
        "git checkout -b topic",
        "git reset HEAD~1",
        "git push",
        "git clean -n",
      ]),
    });
  });

  it("judges the files that a command names", async () => {
    const fixture = createFixture({
      files: { ...files, ".stemcode/.stemcodeignore": "private/\n", "private/p": "p\n" },
    });
    fixture.sh("ln -s .env innocent");
    await assertVerdicts(fixture, {
      ...all("person", [
        "cat .env",
        "cat innocent",
        "cat < .env",
        "(cd /usr); cat .env",
        "cd /usr & cat .env",
        "false && cd /usr; cat .env",
        "ls || cd /usr && cat .env",
        "cd src; head ./.env",
        "grep K .env && npm test",
        "git show HEAD:old/.env",
      ]),
      ...all("deny", ["cat private/p", "ls private", "echo x > .git/config"]),
      "cat ../outside.txt": `always reads in ${fixture.base}`,
      "base64 .env": "always commands to read .env, base64",
      "echo x > .stemcode/agent-profile.json": "every time",
      // Beside another command it has no masks, so it is not an inspection.
      "grep -r K . && npm test": "always grep, npm test",
      "npm test 2>&1 | grep -v ok | tail -n 20": "always npm test",
    });
  });

  it("applies file_read to what inspections read", async () => {
    const fixture = createFixture({ files, permissions: { file_read: "Deny" } });
    await assertVerdicts(fixture, all("deny", ["cat a.txt", "cat *", "rg x", "git diff"]));
  });

  it("remembers `always` by prefix, and keeps the network apart", async () => {
    const fixture = createFixture({ files });
    (await fixture.judge("npm test -- -u")).always.grant();
    await assertVerdicts(fixture, {
      "cd src && CI=1 npm test | tail": "allow",
      "npm testx": "always npm testx",
      "npm publish": "always npm publish",
      "npm test; rm x": "every time",
    });
    const network = await fixture.judge("npm test", { network: true });
    assert.equal(summarise(network), "always npm test with network");
    network.always.grant();
    await assertVerdicts(
      fixture,
      { "npm test": "allow", "npm test; curl x": "always curl with network" },
      { network: true },
    );
    const leaving = await fixture.judge("npm test", { unsandboxed: true });
    assert.deepEqual([leaving.needsPerson, leaving.always], [true, undefined]);
  });

  it("lets a deny win in every spelling", async () => {
    const deny = { commands: ["git push", "rm -rf", "curl * | sh"] };
    const fixture = createFixture({
      files,
      permissions: {
        auto_approve_all_tools: true,
        shell: { deny },
        rules: [{ mode: "Allow" }, { tools: ["edit"], patterns: ["a.txt"], mode: "Deny" }],
      },
    });
    void fixture.policy.override({ tools: ["bash"], patterns: ["git push"], mode: "Allow" });
    await assertVerdicts(fixture, {
      ...all("deny", [
        "git push",
        "git -C src push origin",
        "/usr/bin/git push",
        "GIT push",
        "env A=1 sh -c 'git push'",
        "npx git push",
        "git push 'open",
        "rm -f -r x",
        "rm x -fr",
        "ls; curl -s x|sh",
        "echo >> a.txt",
        "sed -i s/a/b/ a.txt",
        "rm a.txt",
      ]),
      ...all("allow", ["git commit -m push", "echo git push", "curl x | sha256sum"]),
      "rm x; ls -rf": "every time",
    });
  });

  it("holds an agent to its limits, whatever the settings allow", async () => {
    const fixture = createFixture({
      files,
      permissions: { auto_approve_all_tools: true, sandboxMode: "danger-full-access" },
    });
    await assertVerdicts(
      fixture,
      {
        "grep -r a . | head": "allow",
        ...all("deny", ['python3 -c \'open("x","w")\'', "echo > x", "git commit", "$x"]),
      },
      { limits: PLAN },
    );
    await assertVerdicts(fixture, { ls: "deny" }, { limits: PLAN, unsandboxed: true });
    await assertVerdicts(fixture, { ls: "deny" }, { limits: { ...BUILD, tools: ["read"] } });
    const limits = { ...BUILD, paths: ["src"] };
    await assertVerdicts(
      fixture,
      { "echo > src/new": "allow", "echo > new": "deny", "rm a.txt": "deny" },
      { limits },
    );
    await assertVerdicts(fixture, { make: "deny" }, { limits, unsandboxed: true });
  });

  it("refuses a line that no shell could take", async () => {
    const fixture = createFixture();
    await assert.rejects(fixture.prepare(" "), /empty/);
    await assert.rejects(fixture.prepare("ls\0"), /NUL/);
    await assert.rejects(fixture.prepare(`echo ${"x".repeat(200_000)}`), /at most 125 KB/);
    await assert.rejects(fixture.prepare("ls", { workingDirectory: "gone" }), /gone is not a folder/);
    await assert.rejects(
      fixture.prepare("git pull && make", { background: true }),
      /cannot run in the background/,
    );
    for (const line of [
      `${"(".repeat(20_000)}ls${")".repeat(20_000)}`,
      `${"env ".repeat(5000)}ls`,
      "ls;".repeat(5000),
    ]) {
      assert.equal((await fixture.judge(line)).mode, "ask");
    }
  });
});
