import { createHash, randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseJson } from "../../base/fallible.ts";
import { fastHash } from "../../base/fast-hash.ts";
import { readSmallFile } from "../../system/look-up.ts";
import { sizeOf } from "../../workspace/file-store.ts";
import { followLinks } from "../../workspace/path-policy.ts";
import type { Entry } from "./entry.ts";

/** Raise it when the layout changes, or the meaning of terms, outlines or vectors. */
const VERSION = 1;
/** One edit rewrites one shard. */
const SHARDS = 64;
const MANIFEST = "codebase-index.json";
const DIGEST_BYTES = 20;
const LARGEST_SHARD = 256 * 1024 * 1024;

type Row = [
  name: string,
  stamp: string,
  length: number,
  symbols: number,
  outline: string,
  terms: number,
  vectors: number,
];

/**
 * The index on the disk. Each shard is whole or ignored, and each entry carries its file's stamp, so neither a
 * crash, nor another session's writes, nor a cache that came with a repository can give a wrong answer.
 */
export interface Store {
  load(): Entry[];
  markChanged(name: string): void;
  /** Writes the shards that have changed. */
  save(entries: Map<string, Entry>): void;
}

const pad = (size: number): number => Math.ceil(size / 4) * 4;
const shardOf = (name: string): number => (fastHash(name) >>> 8) % SHARDS;
const digest = (bytes: Buffer): Buffer => createHash("sha1").update(String(VERSION)).update(bytes).digest();
const bytesOf = (array: ArrayBufferView): Buffer =>
  Buffer.from(array.buffer, array.byteOffset, array.byteLength);

/** A digest, a line of JSON, then each entry's arrays. Every part is padded to four bytes, so it can be used in place. */
function encode(entries: Entry[]): Buffer {
  const rows = entries.map(({ name, stamp, length, symbolCount, outline, terms, vectors }): Row => {
    return [name, stamp, length, symbolCount, outline, terms.length, vectors?.length ?? -1];
  });
  const arrays = entries.flatMap(({ terms, counts, vectors }) => [
    terms,
    counts,
    ...(vectors ? [vectors] : []),
  ]);
  const parts = [Buffer.from(`${JSON.stringify(rows)}\n`), ...arrays.map(bytesOf)];
  const file = Buffer.alloc(parts.reduce((size, part) => size + pad(part.length), DIGEST_BYTES));
  let at = DIGEST_BYTES;
  for (const part of parts) at += pad(part.copy(file, at));
  digest(file.subarray(DIGEST_BYTES)).copy(file);
  return file;
}

function decode(file: Buffer): Entry[] {
  const body = file.subarray(DIGEST_BYTES);
  if (!digest(body).equals(file.subarray(0, DIGEST_BYTES))) throw new Error("The shard is damaged.");
  const lineEnd = body.indexOf("\n");
  let at = body.byteOffset + pad(lineEnd + 1);
  const take = (size: number) => (at += pad(size)) - pad(size);
  return (JSON.parse(body.toString("utf8", 0, lineEnd)) as Row[]).map((row) => {
    const [name, stamp, length, symbolCount, outline, termCount, vectorCount] = row;
    const terms = new Int32Array(body.buffer, take(termCount * 4), termCount);
    const counts = new Uint16Array(body.buffer, take(termCount * 2), termCount);
    const vectors = vectorCount < 0 ? undefined : new Int8Array(body.buffer, take(vectorCount), vectorCount);
    return { name, stamp, length, symbolCount, outline, terms, counts, vectors };
  });
}

export function createStore(root: string): Store {
  const folder = join(root, ".stemcode", "cache");
  const changed = new Set<number>();
  const nameOf = (shard: number) => `codebase-index-${shard}.bin`;
  const markAll = () => Array.from({ length: SHARDS }, (_, shard) => changed.add(shard));

  /** Unlike `writeAtomic`, it replaces a link instead of writing through it: a repository can bring links here. */
  function replace(name: string, data: string | Buffer): void {
    const draft = join(folder, `${randomUUID()}.tmp`);
    try {
      writeFileSync(draft, data, { flag: "wx" });
      renameSync(draft, join(folder, name));
    } finally {
      rmSync(draft, { force: true });
    }
  }

  function loadShard(shard: number): Entry[] {
    const path = join(folder, nameOf(shard));
    try {
      const size = sizeOf(path);
      return size === undefined || size > LARGEST_SHARD ? [] : decode(readFileSync(path));
    } catch {
      changed.add(shard);
      return [];
    }
  }

  function hasManifest(): boolean {
    return Object(parseJson(readSmallFile(join(folder, MANIFEST)))).version === VERSION;
  }

  return {
    load: () => (hasManifest() ? Array.from({ length: SHARDS }, (_, shard) => loadShard(shard)).flat() : []),
    markChanged: (name) => void changed.add(shardOf(name)),
    save(entries) {
      if (changed.size === 0) return;
      if (followLinks(folder) !== folder) throw new Error(".stemcode/cache is a link to another place");
      mkdirSync(folder, { recursive: true });
      if (!existsSync(join(folder, ".gitignore"))) replace(".gitignore", "*\n");
      if (!hasManifest()) markAll();
      const shards = new Map([...changed].map((shard): [number, Entry[]] => [shard, []]));
      for (const entry of entries.values()) shards.get(shardOf(entry.name))?.push(entry);
      for (const [shard, own] of shards) {
        if (own.length > 0) replace(nameOf(shard), encode(own));
        else rmSync(join(folder, nameOf(shard)), { force: true });
      }
      replace(
        MANIFEST,
        `${JSON.stringify({ version: VERSION, files: entries.size, updatedAt: new Date() })}\n`,
      );
      changed.clear();
    },
  };
}
