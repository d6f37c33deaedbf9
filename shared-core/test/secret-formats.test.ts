// What the redactor hides, and what it leaves, for each format that credentials are kept in.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createRedactor } from "../src/executor/secrets/redactor.ts";
import { createPathPolicy } from "../src/workspace/path-policy.ts";

/** Redacts a text in a workspace that holds one file. */
function redactBeside(name: string, content: string | Buffer, text: string): string {
  const root = mkdtempSync(join(tmpdir(), "stemcode-test-"));
  try {
    writeFileSync(join(root, name), content);
    const redactor = createRedactor({ paths: createPathPolicy({ root, home: join(root, "home") }), env: {} });
    redactor.lookAround();
    return redactor.redact(text).replace(/\[REDACTED:\w+\]/g, "§");
  } finally {
    rmSync(root, { recursive: true });
  }
}

/** In each sample, «this» is a secret and the rest has to stay. */
const SAMPLES: [name: string, sample: string][] = [
  [
    ".env",
    `A=«Zq8#kLm2» # note\nB="«two w0rds here!»"\nexport C=«Winter2024» D=«k9Lm2xQ7»\nE=«supersecretvalue»`,
  ],
  [
    ".env",
    `# OLD=«k9Lm2xQ7pp»\n# was «f3a9c1d2e4b5a6978877»\nSMTP_PASS=«abcd efgh ijkl mnop»\nX=«dGhpcyBpcyBpdA==»`,
  ],
  [
    ".env",
    `DB_PW=«pa$$w0rd»\nDB_PASS="«a\\"b9-Kq»"\nPASSWORD=«$2b$10$N9qo8uLOickgx2ZMRZoMye»\nSECRET=«/k9Lm/2xQ7+pp»`,
  ],
  [
    ".env",
    `A=«correct-horse-battery-staple»\nB=«550e8400-e29b-41d4-a716-446655440000»\nC=«123456789:AAH-k9Lm2xQ7»`,
  ],
  [
    ".env",
    `PASSWORD=«Pass(word)1»\nTOKEN=«a,b=9Kq2xx»\nMY_PW=«Sup3r%S3c%ret»\nPW=«100%_Sure»\nK_PW=«Tr$X9!abc»`,
  ],
  [".env", `URL=postgres://app:«s3cr3t»@db:5432/app?sslmode=require\nDSN=app:«g0pher!»@tcp(db:3306)/app`],
  [
    ".env",
    `SAS=https://a.example.net/c?sv=2022-11-02&sig=«k9Lm2xQ7%2Bpp»\nJDBC=jdbc:mysql://db/a?user=app&password=«hunter22»`,
  ],
  [".env", `MAIN=Server=db;Uid=sa;Pwd=«two w0rds»;Encrypt=true\nPG="host=db user=app password=«hunter22»"`],
  [
    ".env",
    `JSON='{"type":"account","token":"«k9Lm2xQ7»"}'\nLINES="«k9Lm2xQ7pp»\n«Zq8kLm2rrT»"\nHEADER=Bearer «k9Lm2xQ8»`,
  ],
  [
    ".env",
    `PORT=8080\nIP=10.0.0.12\nNET=10.0.0.0/16\nFROM=Shop <no-reply@shop.example>\nCRON=*/5 * * * *\nV=1.2.3\nLIST=en,de,fr`,
  ],
  [
    ".env",
    `A=\${B}\nLOG=storage/logs/app.log\nBASE=/api\nTZ=Europe/Berlin\nCOLOR=#ff0000\nGREETING=Hello there, my good friend`,
  ],
  [
    ".env",
    `TOKEN_TTL=3600\nAUTH_ENABLED=true\nJWT_SECRET=change-me-in-production\nKEY_FILE=certs/a.key\nMAX_TOKENS=4096\nAUTH=oauth2`,
  ],
  [
    ".envrc",
    `export PATH="$PWD/bin:$PATH"\nexport TOKEN=$(pass show x)\nexport DB_PW="\${DB_PW:-«k9Lm2xQ7»}"\nuse flake`,
  ],
  ["secrets.json", `{"Db":{"Main":"«k9Lm2xQ7pp»","Port":5432},"List":["«Zq8kLm2rrT»"],"Pin":«48213377»}`],
  [
    "secrets.yaml",
    `apiVersion: v1\nkind: Secret\nmetadata:\n  name: shop-db\ndata:\n  main: «azlMbTJ4UTc=»\n  token: |\n    «hunter22»\n`,
  ],
  [
    "a.tfvars",
    `region = "eu-west-1"\nzones = ["eu-west-1a", "eu-west-1b"]\ndb = { user = "app", password = "«hunter22»" }`,
  ],
  [".pgpass", `db.example.com:5432:shop:app:«hunter22»`],
  [".netrc", `machine a.example login me password «hunter22»`],
  ["master.key", `«f3a9c1d2e4b5a6978877f3a9c1d2e4b5»\n`],
  [
    "a.tfstate",
    `{"outputs":{"o":{"value":"«hunter22»","type":"string","sensitive":true},"ami":{"value":"ami-0c55b159cbfafe1f0"}}}`,
  ],
];

describe("secret files' formats", () => {
  for (const [name, sample] of SAMPLES) {
    it(`${name}: ${sample.split("\n")[0]}`, () => {
      const text = sample.replace(/[«»]/g, "");
      assert.equal(redactBeside(name, text, text), sample.replace(/«[^»]*»/g, "§"));
    });
  }

  const text = "NOTE=x\nDB_PW=grüße-9Kq\n";
  const saved = {
    "CRLF and a byte-order mark": Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`),
    "decomposed accents": Buffer.from(text.normalize("NFD")),
    "UTF-16": Buffer.from(`\ufeff${text}`, "utf16le"),
    "Latin-1": Buffer.from(text, "latin1"),
  };
  for (const [how, bytes] of Object.entries(saved)) {
    it(`knows a value saved with ${how}, both decoded and as a command prints it`, () => {
      assert.equal(redactBeside(".env", bytes, "grüße-9Kq"), "§");
      assert.doesNotMatch(redactBeside(".env", bytes, bytes.toString()).replaceAll("\0", ""), /9Kq/);
    });
  }

  it("knows a value in a JSON string and in a URL", () => {
    assert.equal(redactBeside(".env", `PW='a"b&9-Kq'`, `"a\\"b&9-Kq" ?p=a%22b%269-Kq`), `"§" ?p=§`);
  });
});
