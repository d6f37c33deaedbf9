// Hugging Face, or the mirror that `HF_ENDPOINT` names.
import type { IncomingMessage } from "node:http";
import * as z from "zod";
import { StemError } from "../../base/errors.ts";
import { exchange, readBody } from "../http.ts";
import { ProviderError } from "../provider-error.ts";
import { parseModelId } from "./places.ts";

const IDLE_MS = 60_000;
const REDIRECTS = 5;
const treeSchema = z.array(
  z.object({ path: z.string(), size: z.number(), lfs: z.object({ oid: z.string() }).nullish() }),
);

export interface HubFile {
  url: URL;
  bytes: number;
  sha256?: string;
}

export function locateOnHub(env: NodeJS.ProcessEnv, path: string): URL {
  const base = env.HF_ENDPOINT?.trim().replace(/\/+$/, "") || "https://huggingface.co";
  if (!/^https?:/.test(base) || !URL.canParse(base))
    throw new StemError("invalid_settings", "HF_ENDPOINT is not a URL. Correct it, or unset it.");
  return new URL(`${base}/${path}`);
}

/** Follows redirects, since files are served from other hosts. The token stays with the hub. */
export async function getFromHub(
  env: NodeJS.ProcessEnv,
  first: URL,
  headers: Record<string, string>,
  signal: AbortSignal,
): Promise<IncomingMessage> {
  const token = env.HF_TOKEN?.trim();
  const cure = "Check the network, or set HF_ENDPOINT to a mirror.";
  const cures = { down: cure, silent: cure };
  for (let url = first, hops = 0; ; hops++) {
    const own = token && url.origin === first.origin && { authorization: `Bearer ${token}` };
    const response = await exchange({ url, headers: { ...headers, ...own }, idleMs: IDLE_MS, cures }, signal);
    const {
      statusCode: status = 0,
      headers: { location },
    } = response;
    if (status < 300) return response;
    response.resume();
    if (status >= 500 || status === 429)
      throw new ProviderError("provider_error", `${url.host} failed (${status}). Try again later.`, {
        retry: "transient",
      });
    if (status >= 400 || !location || hops === REDIRECTS) {
      const cure = "Check the name; a gated model also needs HF_TOKEN.";
      throw new ProviderError(
        "provider_error",
        `${url.host} does not give out ${first.pathname} (${status}). ${cure}`,
      );
    }
    url = new URL(location, url);
  }
}

export async function findHubFile(env: NodeJS.ProcessEnv, id: string, signal: AbortSignal): Promise<HubFile> {
  const { repository, quant } = parseModelId(id);
  const tree = await readBody(
    await getFromHub(env, locateOnHub(env, `api/models/${repository}/tree/main`), {}, signal),
  );
  const models = (treeSchema.safeParse(tree).data ?? []).filter(
    ({ path }) => /\.gguf$/i.test(path) && !/mmproj|-of-\d+\./i.test(path),
  );
  // The shortest name is the plain quantisation, where a repository also has variants of it.
  const [file] = models
    .filter(({ path }) => new RegExp(`(^|[-._])${quant}\\.gguf$`, "i").test(path))
    .sort((a, b) => a.path.length - b.path.length);
  if (!file) {
    const quants = models.map(({ path }) => /(\w+)\.gguf$/i.exec(path)?.[1]).join(", ");
    const cure = quants
      ? `Choose from ${quants}, as ${repository}:QUANT.`
      : "Name a repository that has a model in one GGUF file.";
    throw new StemError("usage", `${repository} has no ${quant} file. ${cure}`);
  }
  const url = locateOnHub(env, `${repository}/resolve/main/${encodeURIComponent(file.path)}`);
  return { url, bytes: file.size, sha256: file.lfs?.oid };
}
