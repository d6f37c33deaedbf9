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

  if (process.platform !== "linux") return;

  it("works with a bubblewrap that has no overlays, and then offers no preview", async () => {
    const fixture = createFixture({ files: NPM_PROJECT, env });
    fixture.write(
      "../bin/bwrap",
      `#!/bin/sh\ncase "$*" in *--overlay*) exit 1;; esac\nexec '${findProgram("bwrap")}' "$@"\n`,
    );
    fixture.env.PATH = join(fixture.base, "bin") + delimiter + fixture.env.PATH;
    assert.equal((await fixture.prepare(NPM_LINE)).rehearse, undefined);
    assert.match(await fixture.run(NPM_LINE), /\ninstalled\n\[exit code 0\]$/);
    assert.deepEqual(readdirSync(join(fixture.home, ".npm")), ["mine"]);
  });
});
