import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { findProgram, need, needSandbox } from "../../../acp-server/test/support/programs.ts";
import { createFixture } from "./fixture.ts";

// Version managers find their toolchains through the real home, which a fixture replaces.
const env = {
  RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), ".rustup"),
  PYENV_ROOT: process.env.PYENV_ROOT,
};

const NPM_PROJECT = {
  "package.json": '{"scripts":{"test":"node -p \\"require(\'dep\')\\""}}',
  "dep/package.json": '{"name":"dep","version":"1.0.0"}',
  "dep/index.js": "module.exports = 'installed';",
  "../home/.npm/mine": "",
};
const NPM_LINE = "npm pack -s ./dep && npm install -s --no-audit ./dep-1.0.0.tgz && npm test";

function removeOverlays(fixture) {
  fixture.write(
    "../bin/bwrap",
    `#!/bin/sh\ncase "$*" in *--overlay*) exit 1;; esac\nexec '${findProgram("bwrap")}' "$@"\n`,
  );
  fixture.env.PATH = join(fixture.base, "bin") + delimiter + fixture.env.PATH;
}

describe("real work in the sandbox", () => {
  before(function () {
    needSandbox(this);
  });

  it("installs and tests with npm, and soon says when that needs the network", async () => {
    const fixture = createFixture({ files: NPM_PROJECT, env });
    assert.match(await fixture.run(NPM_LINE), /\ninstalled\n\[exit code 0\]$/);
    assert.match(
      await fixture.run("npm install --registry http://127.0.0.1:9 other"),
      /only this session's servers/,
    );
    assert.deepEqual(readdirSync(join(fixture.home, ".npm")), ["mine"]);
  });

  it("makes a Python environment and runs tests in several processes", async function () {
    need(this, "python3", "apt-get install python3");
    const test =
      "import multiprocessing, unittest\nclass T(unittest.TestCase):\n  def test(self):\n    with multiprocessing.Pool(2) as p: self.assertEqual(p.map(abs, [-1]), [1])\n";
    const fixture = createFixture({ files: { "test_a.py": test }, env });
    assert.match(
      await fixture.run("python3 -m venv --without-pip .venv && . .venv/bin/activate && python -m unittest"),
      /Ran 1 test[^]*OK\n\[exit code 0\]$/,
    );
  });

  it("builds and runs with cargo", async function () {
    need(this, "cargo", "apt-get install cargo");
    const files = {
      "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n',
      "src/main.rs": 'fn main() { println!("built"); }',
    };
    assert.equal(await createFixture({ files, env }).run("cargo run -q"), "built\n[exit code 0]");
  });

  it("runs programs that are links or shims, in inspections too, and shows nothing else for them", async () => {
    const fixture = createFixture({
      files: {
        "../home/apps/jq-1/bin/jq": '#!/bin/sh\ncat "$(dirname "$(realpath "$0")")/../share/words"\n',
        "../home/apps/jq-1/share/words": "linked\n",
        "../home/.manager/shims/tree":
          '#!/bin/sh\nexec "$HOME/.manager/$(cat "$HOME/.tool-versions")/tree"\n',
        "../home/.manager/2/tree": "#!/usr/bin/env own-shell\necho shimmed\n",
        "../home/.tool-versions": "2",
        "../home/Downloads/own-shell": '#!/bin/sh\n. "$1"\n',
        "../home/Downloads/letter": "CANARY",
        "../home/private/notes/file": "#!/bin/sh\necho CANARY\n",
      },
    });
    fixture.sh(`mkdir ../real-bin bin; ln -s real-bin ../bin; ln -s jq-1 ~/apps/current
      ln -s ~/apps/current/bin/jq ../home/Downloads/own-shell ../real-bin; ln -s ~/private/notes/file bin/file`);
    const folders = [
      join(fixture.root, "bin"),
      join(fixture.base, "bin"),
      join(fixture.home, ".manager/shims"),
    ];
    fixture.env.PATH = [...folders, fixture.env.PATH].join(delimiter);
    assert.equal((await fixture.prepare("jq; tree")).effects[0].plan.confinement, "inspect");
    for (const line of ["jq; tree", "jq; tree", "touch a; sh -c jq; sh -c tree"])
      assert.equal(await fixture.run(line), "linked\nshimmed\n[exit code 0]", line);
    assert.doesNotMatch(
      await fixture.run("jq; file; tree; cat $HOME/Downloads/letter $HOME/private/notes/file"),
      /CANARY/,
    );
  });

  if (process.platform !== "linux") return;

  for (const overlays of [true, false])
    it(`adds a package with pnpm to a project that the user installed, ${overlays ? "with" : "without"} overlays`, async function () {
      need(this, "pnpm", "npm install -g pnpm@10");
      const files = { "app/package.json": "{}" };
      for (const name of ["one", "two", "three"])
        files[`${name}/package/package.json`] = `{"name":"${name}","version":"1.0.0"}`;
      const fixture = createFixture({ files, env: { ...env, npm_config_offline: "true" } });
      if (!overlays) removeOverlays(fixture);
      fixture.sh(
        "for name in one two three; do tar czf $name.tgz -C $name package; done; cd app; pnpm add ../one.tgz",
      );
      const listStore = () => fixture.sh("find ~/.local/share/pnpm -type f | sort");
      const before = listStore();
      assert.match(await fixture.run("cd app && pnpm add ../two.tgz"), /\+ two 1\.0\.0[^]*exit code 0/);
      assert.deepEqual([listStore(), fixture.exists(".pnpm-store")], [before, false]);
      assert.match(fixture.sh("cd app; pnpm add ../three.tgz"), /\+ three 1\.0\.0/);
    });

  it("works with a bubblewrap that has no overlays, and then offers no preview", async () => {
    const fixture = createFixture({ files: NPM_PROJECT, env });
    removeOverlays(fixture);
    assert.equal((await fixture.prepare(NPM_LINE)).rehearse, undefined);
    assert.match(await fixture.run(NPM_LINE), /\ninstalled\n\[exit code 0\]$/);
    assert.deepEqual(readdirSync(join(fixture.home, ".npm")), ["mine"]);
  });
});
