import { StemError } from "@stemcode/core/base/errors";

export const SERVE_OPTIONS = {
  host: { type: "string", default: "127.0.0.1" },
  port: { type: "string", default: "4747" },
  database: { type: "string" },
  "allow-repository": { type: "string", multiple: true, default: [] as string[] },
  "cloud-volume": { type: "string" },
  "cloud-network": { type: "boolean", default: false },
  "cloud-timeout": { type: "string", default: "1800" },
  "cloud-memory": { type: "string", default: "2048" },
  "cloud-disk": { type: "string", default: "4096" },
  "cloud-sessions": { type: "string", default: "8" },
  "max-body": { type: "string", default: "32" },
  "rate-limit": { type: "string", default: "6000" },
  "drain-timeout": { type: "string", default: "25" },
} as const;

const usual = (name: keyof typeof SERVE_OPTIONS) => `(${Object(SERVE_OPTIONS[name]).default})`;

export const SERVE_USAGE = `Usage: stemcode serve [options]
       stemcode serve token USER --workspace ID… [--database URL]
       stemcode serve token USER --revoke [--database URL]

  --host H, --port P       Where to listen ${usual("host")} ${usual("port")}
  --database URL           postgres://…, or STEMCODE_DATABASE_URL; else files
  --allow-repository R     A host, URL prefix or folder to clone from; repeatable
  --cloud-volume DIR       Where the clones live; replicas share it
  --cloud-network          Give cloud sessions the network
  --cloud-timeout S        The longest call in the cloud ${usual("cloud-timeout")}
  --cloud-memory MB        For each cloud session ${usual("cloud-memory")}
  --cloud-disk MB          For each cloud session ${usual("cloud-disk")}
  --cloud-sessions N       Cloud sandboxes at once, on each replica ${usual("cloud-sessions")}
  --max-body MB            The largest request ${usual("max-body")}
  --rate-limit N           Requests a minute, for each token ${usual("rate-limit")}
  --drain-timeout S        How long SIGTERM waits for running steps ${usual("drain-timeout")}
`;

export function readNumber(name: string, text: string, least: number, most: number): number {
  const value = /^\d+$/.test(text) ? Number(text) : NaN;
  if (value >= least && value <= most) return value;
  throw new StemError(
    "usage",
    `--${name} cannot be "${text}". Give a whole number from ${least} to ${most}.`,
  );
}
