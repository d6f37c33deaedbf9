// Keeps V8's bytecode from one run to the next. Node's own compile cache is missing from Node 20, and is taken before
// the code has run, so it leaves out nearly every function.
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { Script } from "node:vm";
import { crc32 } from "node:zlib";

/** Old builds' entries go after this long. One that is still in use is simply made again. */
const KEEP_MS = 30 * 24 * 3600 * 1000;
const CHECKSUM_BYTES = 4;

export interface CodeCache {
  compile(name: string, path: string, source: Buffer): Script;
  /** Stores what has been compiled so far, if any of it was missing from the cache. */
  save(): void;
  /** Call before V8's flags change: it accepts only bytecode that was stored under the same ones. */
  expectFlags(flags: string): void;
}

/** V8 trusts bytecode blindly, and checks no more of its source than the length. */
const checksum = (source: Buffer, bytecode: Buffer): number => crc32(bytecode, crc32(source));

function readBytecode(file: string, source: Buffer): Buffer | undefined {
  try {
    const stored = fs.readFileSync(file);
    const bytecode = stored.subarray(0, -CHECKSUM_BYTES);
    return stored.readUInt32LE(bytecode.length) === checksum(source, bytecode) ? bytecode : undefined;
  } catch {
    return undefined;
  }
}

function writeBytecode(file: string, source: Buffer, bytecode: Buffer): void {
  const stored = Buffer.concat([bytecode], bytecode.length + CHECKSUM_BYTES);
  stored.writeUInt32LE(checksum(source, bytecode), bytecode.length);
  // A write that is cut short, or crosses another, fails its checksum.
  fs.writeFileSync(file, stored, { mode: 0o600 });
}

function removeOld(folder: string): void {
  for (const name of fs.readdirSync(folder)) {
    const file = join(folder, name);
    if (Date.now() - fs.statSync(file).mtimeMs > KEEP_MS) fs.rmSync(file);
  }
}

/** The cache is in StemCode's home, which tools and sandboxed commands can neither read nor write. */
export function openCodeCache(home: string): CodeCache {
  const folder = join(home, "cache", "code");
  const engine = new Set([process.version, process.versions.v8, process.arch]);
  let compiled: { file: string; source: Buffer; script: Script; cachedBytes: number }[] = [];

  function save(): void {
    if (compiled.every(({ cachedBytes }) => cachedBytes > 0)) return;
    try {
      // Not recursively, which would create a home that is missing or has just been deleted.
      for (const path of [dirname(folder), folder]) if (!fs.existsSync(path)) fs.mkdirSync(path, 0o700);
      removeOld(folder);
      // All of it, since a run that needs a new chunk has also used more of the old ones.
      for (const { file, source, script, cachedBytes } of compiled) {
        const bytecode = script.createCachedData();
        if (bytecode.length > cachedBytes) writeBytecode(file, source, bytecode);
      }
    } catch {
      // Without a home, or with a full or read-only disk, the next start is only slower.
    }
  }

  return {
    compile(name, filename, source) {
      const file = join(folder, `${name}-${crc32([...engine].join()).toString(16)}`);
      const cachedData = readBytecode(file, source);
      const script = new Script(source.toString(), { filename, cachedData });
      const cachedBytes = cachedData && !script.cachedDataRejected ? cachedData.length : 0;
      compiled.push({ file, source, script, cachedBytes });
      return script;
    },
    save,
    expectFlags(flags) {
      if (engine.has(flags)) return;
      save();
      compiled = [];
      engine.add(flags);
    },
  };
}
