// What redaction costs, and how much of real code it masks.
// Usage: npm run bench -- secrets [TREE]
// It redacts each source file of TREE (by default `node_modules`) in a workspace that has a typical `.env`.
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createRedactor } from "../../shared-core/src/executor/secrets/redactor.ts";
import { createPathPolicy } from "../../shared-core/src/workspace/path-policy.ts";

const ENV = `APP_ENV=local APP_DEBUG=true APP_URL=http://localhost LOG_CHANNEL=stack DB_PORT=3306 DB_USERNAME=root
  DB_PASSWORD=password REGION=us-east-1 SESSION_KEY=session PIN=1234 ADMIN_PW=monkey CHARSET=utf-8 HASH=sha256
  DB_PW=Vb71hqz4Rt8 PYTHON=python3.11 DATABASE_URL=postgres://app:app@localhost:5432/app JWT_SECRET=secret`;
const SOURCE = /\.([cm]?js|ts|py|go|php|md|rst|json|ya?ml)$/;
const LARGEST_FILE = 300_000;

const tree = resolve(process.argv[2] ?? "node_modules");
const root = mkdtempSync(join(tmpdir(), "stemcode-bench-"));
writeFileSync(join(root, ".env"), ENV.replace(/\s+/g, "\n"));
const redactor = createRedactor({ paths: createPathPolicy({ root, home: join(root, "home") }), env: {} });

async function measureCpu(work: () => unknown): Promise<number> {
  const before = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000;
}

console.log(`First look around: ${(await measureCpu(() => redactor.lookAround())).toFixed(1)} ms`);
const total = { files: 0, characters: 0, ms: 0, masked: 0 };
const countMasks = (text: string) => text.split("[REDACTED:").length;
for (const name of readdirSync(tree, { recursive: true, encoding: "utf8" })) {
  // Our own packages are linked there, and their tests are full of made-up secrets.
  if (!SOURCE.test(name) || name.startsWith("@stemcode")) continue;
  const stat = statSync(join(tree, name), { throwIfNoEntry: false });
  if (!stat?.isFile() || stat.size > LARGEST_FILE) continue;
  const text = readFileSync(join(tree, name), "utf8");
  let redacted = text;
  total.ms += await measureCpu(() => (redacted = redactor.redact(text)));
  total.files++;
  total.characters += text.length;
  total.masked += countMasks(redacted) - countMasks(text);
}
const megabytes = total.characters / 1e6;
console.log(`${total.files} files, ${megabytes.toFixed(1)} MB: ${total.masked} places masked`);
console.log(`Redaction: ${(total.ms / megabytes).toFixed(0)} ms of CPU for each MB`);
for (const round of ["first", "again"]) {
  const ms = await measureCpu(() => redactor.lookEverywhere([tree]));
  console.log(`Looking through the tree, ${round}: ${ms.toFixed(0)} ms`);
}
rmSync(root, { recursive: true });
