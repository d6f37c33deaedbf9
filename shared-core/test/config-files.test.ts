import assert from "node:assert/strict";
import { chmodSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { afterTest } from "../../acp-server/test/support/cleanup.ts";
import { deleteCredential, readCredential, saveCredential } from "../src/config/credentials.ts";
import { loadConfiguration } from "../src/config/load-settings.ts";
import { updateSettingsFile } from "../src/config/settings-file.ts";

function makeHome() {
  const home = mkdtempSync(join(tmpdir(), "stemcode-config-"));
  afterTest(() => rmSync(home, { recursive: true }));
  return home;
}

function usePath(path) {
  const { PATH } = process.env;
  process.env.PATH = path;
  afterTest(() => (process.env.PATH = PATH));
}

describe("writing settings", () => {
  it("keeps comments, endings, the byte-order mark and the user's spelling", async () => {
    const path = join(makeHome(), "agent-profile.json");
    const before =
      '\ufeff{\r\n\t// mine\r\n\t"application": {\r\n\t\t"provider": {\r\n\t\t\t"Model": "a" // why\r\n\t\t}\r\n\t}\r\n}\r\n';
    writeFileSync(path, before);
    await updateSettingsFile(path, [
      [["Application", "Provider", "model"], "b"],
      [["Application", "Git", "x"], undefined],
    ]);
    assert.equal(readFileSync(path, "utf8"), before.replace('"a"', '"b"'));
  });

  it("removes a key without breaking the file or losing a comment", async () => {
    const path = join(makeHome(), "agent-profile.json");
    for (const [before, after] of [
      ['{\n  "a": 1,\n}\n', "{\n}\n"],
      ['{\n  "b": 2, // why\n  // "c": 3,\n  "a": 1\n}\n', '{\n  "b": 2 // why\n  // "c": 3,\n}\n'],
      ['{\n  "a": 1,\n  // about b\n  "b": 2\n}\n', '{\n  // about b\n  "b": 2\n}\n'],
    ]) {
      writeFileSync(path, before);
      await updateSettingsFile(path, [[["a"], undefined]]);
      assert.equal(readFileSync(path, "utf8"), after);
    }
  });

  it("fills a section that is null", async () => {
    const path = join(makeHome(), "agent-profile.json");
    for (const before of ['{"Application": null}', '{"Application": {"Provider": null}}', "null"]) {
      writeFileSync(path, before);
      await updateSettingsFile(path, [[["Application", "Provider", "model"], "b"]]);
      assert.deepEqual(JSON.parse(readFileSync(path, "utf8")), { Application: { Provider: { model: "b" } } });
    }
  });

  it("refuses a key that is there twice, whose second would hide the first", async () => {
    const home = makeHome();
    const path = join(home, "agent-profile.json");
    const load = () => loadConfiguration({ home, env: {}, flags: {} });
    writeFileSync(path, '{\n"Application": {"Permissions": {"network": "Deny"}},\n"Application": {}\n}');
    const twice = /agent-profile\.json:3:1: "Application" is there twice/;
    await assert.rejects(load(), twice);
    await assert.rejects(updateSettingsFile(path, [[["version"], 1]]), twice);
    writeFileSync(
      path,
      '{"//": "a", "//": "b", "mcpServers": {"a": {"command": "x"}, "b": {"command": "x"}}}',
    );
    assert.deepEqual(Object.keys((await load()).settings.mcpServers), ["a", "b"]);
  });

  it("leaves a file that cannot be parsed untouched", async () => {
    const path = join(makeHome(), "agent-profile.json");
    writeFileSync(path, "{ oops");
    await assert.rejects(updateSettingsFile(path, [[["version"], 1]]), /agent-profile\.json:1:3/);
    assert.equal(readFileSync(path, "utf8"), "{ oops");
  });

  it("does not carry one provider's endpoint over to another", async () => {
    const home = makeHome();
    await updateSettingsFile(join(home, "agent-profile.json"), [
      [
        ["Application", "Provider"],
        { id: "a", model: "m", baseUrl: "http://localhost/v1", reasoning: "low" },
      ],
    ]);
    const { settings } = await loadConfiguration({ home, env: { STEMCODE_PROVIDER: "b" }, flags: {} });
    assert.deepEqual(settings.Application.Provider, { id: "b", reasoning: "low" });
    const same = await loadConfiguration({ home, env: { STEMCODE_PROVIDER: "A" }, flags: {} });
    assert.equal(same.settings.Application.Provider.baseUrl, "http://localhost/v1");
  });
});

describe("credentials", () => {
  it("go to a private file where the platform has no store", async () => {
    const home = makeHome();
    usePath("");
    assert.equal(await saveCredential(home, "a/b", "s3cret"), "file");
    assert.equal(statSync(join(home, "credentials/a%2Fb.json")).mode & 0o777, 0o600);
    assert.equal(await readCredential(home, "a/b"), "s3cret");
    await deleteCredential(home, "a/b");
    assert.equal(await readCredential(home, "a/b"), undefined);
  });

  it("are not quoted when their file is damaged", async () => {
    const home = makeHome();
    mkdirSync(join(home, "credentials"));
    writeFileSync(join(home, "credentials/a.json"), "s3cret");
    await assert.rejects(
      readCredential(home, "a"),
      ({ message }) => /damaged/.test(message) && !message.includes("s3cret"),
    );
  });

  if (process.platform === "linux") {
    it("go to secret-tool on stdin, and not to the disk", async () => {
      const home = makeHome();
      // A desktop keyring needs a login session, so a script stands in for it.
      const script = `#!/bin/sh\necho "$@" "$OPENAI_API_KEY" >> "$0.log"\ncase $1 in store) cat > "$0.kept";; lookup) cat "$0.kept";; esac\n`;
      writeFileSync(join(home, "secret-tool"), script);
      chmodSync(join(home, "secret-tool"), 0o755);
      usePath(home + delimiter + process.env.PATH);
      process.env.OPENAI_API_KEY = "another-s3cret";
      const saved = saveCredential(home, "a", "s3cret").finally(() => delete process.env.OPENAI_API_KEY);
      assert.equal(await saved, "secret-service");
      assert.equal(await readCredential(home, "a"), "s3cret");
      for (const file of ["credentials/a.json", "secret-tool.log"])
        assert.doesNotMatch(readFileSync(join(home, file), "utf8"), /s3cret/);

      // The store fails, as it does for an entry that the user has already deleted there.
      writeFileSync(join(home, "secret-tool"), "#!/bin/sh\nexit 1\n");
      await assert.rejects(deleteCredential(home, "a"), /no longer uses .* delete it there/);
      assert.equal(await readCredential(home, "a"), undefined);
    });
  }
});
