// One flow for every frontend: choose a provider, get in, find its models, and prove it with a real request.
import { saveCredential } from "../../config/credentials.ts";
import { StemError } from "../../base/errors.ts";
import { checkModel } from "../../providers/check.ts";
import { type ProviderConnection, isProvider, nameCredential, watchKey } from "../../providers/connection.ts";
import { parseAddress } from "../../providers/find-servers.ts";
import type { Model } from "../../providers/model.ts";
import type { Listing } from "../../providers/models/facts.ts";
import { readSetUp } from "../../providers/models/remembered.ts";
import { connectModel } from "../../providers/open-model.ts";
import { withRetries } from "../../providers/retry.ts";
import { findProvider, PROVIDERS } from "../../providers/table.ts";
import type { AgentCommandResult, SessionControl } from "../command.ts";
import type { AgentRun } from "../define.ts";
import { type Access, askForKey, authenticate } from "./authenticate.ts";
import { askForModel, findModels, searchModels, suggestModel } from "./choose-model.ts";
import { askForProvider, findOffers, type Plan } from "./choose-provider.ts";
import { describeReady, listSources, saveProvider, UNCHANGED } from "./save.ts";

const TRIES = 3;

function readAddress(text: string): string {
  const url = parseAddress(text);
  if (!url)
    throw new StemError("usage", `"${text}" is not an address. Give one like http://127.0.0.1:8080/v1.`);
  if (url.password)
    throw new StemError("usage", "The address has a password in it. Leave it out: a key is asked for apart.");
  return url.href.replace(/\/$/, "");
}

function readPlan(argument: string): Plan {
  const [, id = "", first = "", rest] = /^(\S+)\s*(\S*)\s*(.*)$/s.exec(argument) ?? [];
  const provider = findProvider(id, "usage");
  const isAddress = provider.access !== "embedded" && /:\/\/|^(localhost|[\d.]+):\d+/.test(first);
  return isAddress
    ? { provider, baseUrl: readAddress(first), model: rest || undefined }
    : { provider, model: argument.slice(id.length).trim() || undefined };
}

async function findAddress(
  control: SessionControl,
  { provider, baseUrl }: Plan,
  signal: AbortSignal,
): Promise<string | undefined> {
  if (baseUrl) return baseUrl;
  const { frontend } = control.session;
  const configured = control.configuration().settings.Application.Provider;
  const set = !configured.id || isProvider(configured.id, provider) ? configured.baseUrl : undefined;
  if (provider.access !== "server") return set ?? provider.baseUrl ?? "";
  const known = set ?? readSetUp(control.home, provider)?.baseUrl ?? provider.baseUrl;
  if (!frontend.takesText) {
    if (known) return known;
    throw new StemError(
      "usage",
      `Give the server's address too: /onboard ${provider.id} http://127.0.0.1:8080/v1`,
    );
  }
  const message = `What is the server's base URL?${known ? "" : " For example, http://127.0.0.1:8080/v1"}`;
  const [typed] = (await frontend.ask({ message, default: known }, signal)) ?? [];
  return typed ? readAddress(typed) : typed === "" ? known : undefined;
}

/** Most servers' routes are under `/v1`, which people leave out. */
async function findRoutes(
  home: string,
  given: ProviderConnection,
  signal: AbortSignal,
): Promise<[ProviderConnection, Listing]> {
  const { provider, baseUrl } = given;
  const bare = provider.access === "server" && provider.wire === "chat" && new URL(baseUrl).pathname === "/";
  const versioned = { ...given, baseUrl: new URL("/v1", baseUrl).href };
  const listing = bare ? await findModels(home, versioned, signal) : undefined;
  return listing?.size ? [versioned, listing] : [given, await findModels(home, given, signal)];
}

async function chooseModel(
  control: SessionControl,
  plan: Plan,
  listing: Listing,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { provider, model } = plan;
  const { frontend } = control.session;
  const [match, ...others] = model ? searchModels(listing, model) : listing.keys();
  if (model) return match && others.length === 0 ? match : model;
  if (match && others.length === 0) return match;
  if (!match && provider.id === "ollama")
    throw new StemError(
      "usage",
      'Ollama has no models yet. Get one with "ollama pull", or run /onboard local.',
    );
  const last = readSetUp(control.home, provider)?.model;
  const preferred = last && (listing.has(last) || !match) ? last : suggestModel(provider, listing);
  if (frontend.attended) return askForModel(frontend, { provider, listing, preferred }, signal);
  if (preferred) return preferred;
  throw new StemError("usage", `${provider.name} lists no models. Name one at the end of the command.`);
}

async function connect(
  control: SessionControl,
  plan: Plan,
  baseUrl: string,
  access: Access,
  signal: AbortSignal,
): Promise<AgentCommandResult> {
  const { home, session } = control;
  const { provider } = plan;
  const base = listSources(control);
  const sources = { ...base, provider: { ...base.provider, contextWindow: undefined } };
  const given: ProviderConnection = {
    provider,
    baseUrl,
    key: access.key && watchKey(access.key, sources.onSecret),
    projectName: sources.provider.projectName,
    idleMs: sources.tools.httpClientTimeoutSeconds * 1000,
  };
  const warn = (error: Error) => session.frontend.notify({ severity: "warning", title: error.message });
  const [connection, listing] = await findRoutes(home, given, signal);
  for (let tried = 1; ; tried++) {
    const id = await chooseModel(control, plan, listing, signal);
    if (!id) return UNCHANGED;
    session.frontend.notify({ severity: "info", title: `Checking ${id} with a request…` });
    let model: Model;
    try {
      model = await connectModel(sources, connection, id);
      await withRetries(
        () => checkModel(model, signal),
        ({ error }) => warn(error),
        signal,
      );
    } catch (error) {
      const hasOthers = !plan.model && listing.size > 1 && session.frontend.attended && tried < TRIES;
      if (!hasOthers || !(error instanceof StemError) || error.code !== "provider_error") throw error;
      warn(error);
      continue;
    }
    const store =
      access.unsaved && (await saveCredential(home, nameCredential(provider, baseUrl), access.unsaved));
    const kept = store
      ? ` The key is in ${store === "file" ? "a file that only you can read" : "the system's credential store"}.`
      : "";
    const address = connection.baseUrl === provider.baseUrl ? undefined : connection.baseUrl;
    const caveat = await saveProvider(control, provider, {
      model: id,
      baseUrl: address,
      keyVariable: access.key?.variable,
    });
    return { message: describeReady(provider.name, model) + kept + caveat };
  }
}

/** Sets up one provider. The settings change only once it has answered. */
export async function setUp(
  control: SessionControl,
  plan: Plan,
  signal: AbortSignal,
): Promise<AgentCommandResult> {
  const { frontend } = control.session;
  const { provider } = plan;
  if (provider.access === "embedded")
    return (await import("./embedded.ts")).setUpEmbedded(control, plan.model, signal);
  const baseUrl = await findAddress(control, plan, signal);
  if (baseUrl === undefined) return UNCHANGED;
  let access = await authenticate(control, plan, baseUrl, signal);
  for (let tried = 1; access; tried++) {
    try {
      return await connect(control, plan, baseUrl, access, signal);
    } catch (error) {
      const refused = error instanceof StemError && error.code === "provider_auth";
      if (!refused || provider.access === "subscription" || !frontend.takesText || tried === TRIES)
        throw error;
      if (access.key)
        frontend.notify({ severity: "warning", title: error.message.replace(/ Run \/onboard.*/, "") });
      access = await askForKey(control, provider, signal);
    }
  }
  return UNCHANGED;
}

export const onboard: AgentRun = async (argument, control, signal) => {
  if (/^claude\b/i.test(argument))
    throw new StemError(
      "usage",
      "Anthropic keeps Claude Pro and Max for its own apps. Use an API key: /onboard anthropic.",
    );
  if (argument) return setUp(control, readPlan(argument), signal);
  const found = await findOffers(control.env, signal);
  const plan = await askForProvider(control, found, signal);
  if (plan) return setUp(control, plan, signal);
  if (control.session.frontend.attended) return UNCHANGED;
  const lines = [
    "Nobody is here to answer questions, so name the provider: `/onboard PROVIDER [URL] [MODEL]`.",
    ...found.map(({ value, label, description }) => `- \`/onboard ${value}\`: ${label}. ${description}`),
    `The providers are ${PROVIDERS.map(({ id }) => id).join(", ")}.`,
  ];
  return { message: lines.join("\n"), failed: true };
};
