import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { findProgram, needSandbox } from "../../../acp-server/test/support/programs.ts";
import { detectSandbox } from "../../src/shell/sandbox/detect.ts";
import { probeSandbox } from "../../src/shell/sandbox/probe.ts";
import { createFixture } from "./fixture.ts";

describe("the sandbox's probe", () => {
  before(function () {
    needSandbox(this);
  });

  /** Probes the real backend, which is given a changed layout. */
  async function probeWith(change) {
    const { env, paths } = createFixture();
    const { backend, reason } = await detectSandbox(env, paths);
    assert.equal(reason, undefined);
    const wrap = (command, layout) => backend.wrap(command, { ...layout, ...change(layout) });
    return probeSandbox({ ...backend, wrap }, env, paths.roots);
  }

  it("passes the real backend", async () => assert.equal(await probeWith(() => ({})), undefined));

  for (const [fault, change, expected] of [
    ["writes", ({ readable }) => ({ writable: [readable[0]] }), "write outside its workspace"],
    ["a hidden file", ({ hidden }) => ({ hidden: [hidden[1]] }), "read a hidden file"],
    ["a hidden folder", ({ hidden }) => ({ hidden: [hidden[0]] }), "read a hidden file"],
    ["the loopback", () => ({ network: { access: "full" } }), "connect to a port on this machine"],
  ] as const)
    it(`fails a backend that leaks ${fault}`, async () =>
      assert.equal(await probeWith(change), `it let a test command ${expected}`));

  it("fails a backend in which ordinary commands cannot work", async () =>
    assert.equal(await probeWith(() => ({ writable: [] })), "a test command could not work in it"));

  if (process.platform !== "linux") return;

  function withBubblewrap(script) {
    const fixture = createFixture();
    mkdirSync(fixture.paths.home);
    const install = (text) => fixture.write("../bin/bwrap", `#!/bin/sh\n${text}\n`);
    install(script(fixture));
    fixture.env.PATH = join(fixture.base, "bin") + delimiter + fixture.env.PATH;
    return { ...fixture, install };
  }
  const CONFINES_NOTHING = 'while [ "$1" != -- ]; do shift; done; shift; exec "$@"';

  it("leaves a leaky backend unused, so that even an inspection asks", async () => {
    const { prepare, policy, shell } = withBubblewrap(() => CONFINES_NOTHING);
    const { effects } = await prepare("ls");
    const limits = { profile: "build", editMode: "allowEdits", shellMode: "default" };
    const verdict = policy.judge({ tool: "shell_command", tag: "bash", effects, limits });
    assert.deepEqual([verdict.mode, verdict.needsPerson], ["ask", true]);
    assert.match(
      (await (await shell.load()).checkSandbox()).reason,
      /^bubblewrap failed: it let a test command write outside .*hidden file.*port/,
    );
  });

  it("runs once, and again on request or when the program changes", async () => {
    const { env, paths, base, install } = withBubblewrap(
      ({ base }) => `echo >>'${base}/runs'; exec '${findProgram("bwrap")}' "$@"`,
    );
    const runs = () => (existsSync(join(base, "runs")) ? readFileSync(join(base, "runs")).length : 0);
    for (const [again, expected] of [
      [false, 1],
      [false, 1],
      [true, 2],
      [false, 2],
    ]) {
      assert.equal((await detectSandbox(env, paths, again)).backend.name, "bubblewrap");
      assert.equal(runs(), expected);
    }
    install(CONFINES_NOTHING);
    assert.equal((await detectSandbox(env, paths)).backend, undefined);
    assert.equal((await detectSandbox(env, paths)).backend, undefined);
  });
});
