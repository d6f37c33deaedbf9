import assert from "node:assert/strict";
import { findBadName, isForeignShare } from "../../src/system/windows.ts";

const raw = String.raw;

describe("a Windows path", () => {
  it("is foreign on a machine that the workspace is not on, or as a device", () => {
    const roots = [raw`C:\app`, raw`\\wsl.localhost\Debian\home\me`];
    const own = [
      raw`D:\data`,
      raw`\\?\C:\app\a`,
      raw`\\WSL.localhost\Debian\etc`,
      raw`\\?\UNC\wsl.localhost\Debian`,
    ];
    const foreign = [
      raw`\\other\share\a`,
      raw`\\?\UNC\other\share`,
      raw`\\.\pipe\a`,
      raw`\\?\GLOBALROOT\Device`,
    ];
    assert.deepEqual(
      [...own, ...foreign].filter((path) => isForeignShare(path, roots)),
      foreign,
    );
  });

  it("holds no name that other programs cannot open", () => {
    const bad = ["nul", "AUX.js", "com1", "a.", "a ", ".env:hidden", ".env::$DATA", "what?", "a\n"];
    const good = ["null", "console.ts", "com10", ".env", "a b", "auxiliary", "[id].tsx"];
    assert.deepEqual(
      [...bad, ...good].flatMap((name) => findBadName(`C:\\app\\${name}`) ?? []),
      bad,
    );
    assert.equal(findBadName(raw`\\host\share\con\a.txt`), "con");
  });
});
