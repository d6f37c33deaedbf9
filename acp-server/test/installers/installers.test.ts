import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { writeChecksums } from "../../../scripts/package/finish-release.mjs";
import { corrupt, setUp, WINDOWS } from "./support.ts";

for (const zip of WINDOWS ? [true] : [false, true]) {
  describe(zip ? "install.ps1" : "install.sh", function () {
    this.timeout(180_000);

    it("installs from a URL, and leaves that version working through every kind of failure", async function () {
      const { folder, release, site, installer } = await setUp(this, zip);
      const first = await installer.run(`${site.url}/`);
      assert.match(first.stdout, /^Installed StemCode 1\.0\.0/, first.stderr);
      assert.equal(await installer.launch("two words", "*"), '["two words","*"]');
      const versions = installer.listVersions();

      async function assertFails(cause: RegExp) {
        const { exitCode, stderr } = await installer.run();
        assert.match(stderr, cause);
        assert.deepEqual(
          [exitCode, await installer.launch("--version"), installer.listVersions()],
          [1, "1.0.0", versions],
        );
      }
      await release("2.0.0", { broken: true });
      await assertFails(/2\.0\.0 does not run here/);
      const archive = await release("2.0.0");
      site.cut.add(archive.slice(folder.length + 1));
      await assertFails(/Cannot get|does not match its checksum/);
      site.cut.clear();
      corrupt(archive);
      await assertFails(/does not match its checksum/);
      writeChecksums(folder);
      await assertFails(/Cannot unpack/);
      fs.writeFileSync(join(folder, "SHA256SUMS"), "<html>Sign in to this network</html>");
      await assertFails(/lists no archive for/);
    });

    it("updates from a folder, and clears away all but the version before", async function () {
      const { folder, release, installer } = await setUp(this, zip);
      const age = (name: string) => fs.utimesSync(join(installer.prefix, "versions", name), 1e9, 1e9);
      await installer.run(folder);
      for (const name of ["0.9.0-abc123", "notes"]) fs.mkdirSync(join(installer.prefix, "versions", name));
      installer.listVersions().forEach(age);
      await release("1.1.0-rc.1");
      // As an editor on Windows would save it.
      const sums = fs
        .readFileSync(join(folder, "SHA256SUMS"), "utf8")
        .split("\n")
        .reverse()
        .join("\r\n")
        .trim();
      const upper = sums.replace(/^(\w{64}) {2}/gm, (_, hash) => `${hash.toUpperCase()} *`);
      fs.writeFileSync(join(folder, "SHA256SUMS"), `\ufeff${upper}`);
      const { exitCode, stderr } = await installer.run();
      assert.deepEqual([exitCode, await installer.launch("--version")], [0, "1.1.0-rc.1"], stderr);
      const kept = installer.listVersions().map((name) => name.replace(/-\w{6}$/, ""));
      assert.deepEqual(kept, ["1.0.0", "1.1.0-rc.1", "notes"]);
    });

    it("refuses a location that is not secure, and another program's file, before it downloads", async function () {
      const { world, site, installer } = await setUp(this, zip);
      assert.match((await installer.run(site.url.replace("http", "ftp"))).stderr, /Give an https URL/);
      assert.match(
        (await installer.run(site.url.replace("//", "//me:secret@"))).stderr,
        /cannot hold a password/,
      );
      assert.equal(site.requests.length, 0);
      world.write(installer.launcher, "mine", "");
      assert.match((await installer.run(site.url)).stderr, /is not from this installer/);
      assert.equal(fs.readFileSync(installer.launcher, "utf8"), "mine");
      assert.ok(site.requests.every(({ url }) => url.pathname.endsWith("SHA256SUMS")));
    });

    if (!zip) {
      it("works through a pipe, with nothing but a location", async function () {
        const { world, site } = await setUp(this, zip);
        const line = `curl -fsSL ${site.url}/install.sh | sh -s -- ${site.url}`;
        const { stdout } = await execa("/bin/sh", ["-c", line], { env: world.env, extendEnv: false });
        assert.match(stdout, /Add .*\.local\/bin to your PATH/);
        const launcher = join(world.userHome, ".local/bin/stemcode");
        assert.equal((await execa(launcher, ["--version"], { env: { PATH: "" } })).stdout, "1.0.0");
      });
    }
  });
}
