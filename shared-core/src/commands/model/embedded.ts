// Onboarding for the embedded model: sizes first, then the runtime, the download and a real request.
import { existsSync } from "node:fs";
import { isAbsolute } from "node:path";
import { StemError } from "../../base/errors.ts";
import type { Choice, Frontend } from "../../protocol/frontend.ts";
import { formatSize } from "../../base/limits.ts";
import { checkModel } from "../../providers/check.ts";
import { download, measurePart } from "../../providers/embedded/download.ts";
import { findHubFile, type HubFile } from "../../providers/embedded/hub.ts";
import { hasRuntime, locateModel } from "../../providers/embedded/places.ts";
import { listFitting, measureMemory, RECOMMENDED } from "../../providers/embedded/recommended.ts";
import { readListing } from "../../providers/models/remembered.ts";
import { connectModel } from "../../providers/open-model.ts";
import { findProvider } from "../../providers/table.ts";
import type { AgentCommandResult, SessionControl } from "../command.ts";
import { installRuntime, RUNTIME_BYTES } from "./install-runtime.ts";
import { describeReady, listSources, saveProvider, UNCHANGED } from "./save.ts";

const BAR = 20;
const REPORT_EVERY_MS = 30_000;

interface Candidate {
  id: string;
  /** Absent for a model that is already here. */
  file?: HubFile;
}

async function findCandidate(
  { home, env }: SessionControl,
  id: string,
  signal: AbortSignal,
): Promise<Candidate> {
  if (existsSync(locateModel(home, id))) return { id };
  if (isAbsolute(id)) throw new StemError("usage", `There is no file ${id}. Check the path.`);
  return { id, file: await findHubFile(env, id, signal) };
}

function describeSize(home: string, { id, file }: Candidate): string {
  if (!file) return "already on this machine";
  const had = measurePart(file, locateModel(home, id));
  return had > 0
    ? `${formatSize(file.bytes - had)} left of ${formatSize(file.bytes)}`
    : `${formatSize(file.bytes)} to download`;
}

/** What is installed, then what suits this machine, best first. */
async function listChoices(
  control: SessionControl,
  signal: AbortSignal,
): Promise<{ options: Choice[]; fault?: unknown }> {
  const used = readListing(control.home, findProvider("local"), "")?.keys() ?? [];
  const ids = new Set([...used, ...listFitting(measureMemory()).map(({ id }) => id)]);
  const outcomes = await Promise.allSettled([...ids].map((id) => findCandidate(control, id, signal)));
  signal.throwIfAborted();
  const options = outcomes
    .flatMap((outcome) => (outcome.status === "fulfilled" ? outcome.value : []))
    .map((candidate) => ({
      value: candidate.id,
      label: RECOMMENDED.find(({ id }) => id === candidate.id)?.name ?? candidate.id,
      description: describeSize(control.home, candidate),
    }));
  return { options, fault: outcomes.find((outcome) => outcome.status === "rejected")?.reason };
}

function reportProgress(frontend: Frontend, total: number): (bytes: number) => void {
  let last = { tenth: -1, at: 0 };
  return (bytes) => {
    const share = Math.min(1, bytes / total);
    const tenth = Math.floor(share * 10);
    if (tenth === last.tenth && Date.now() - last.at < REPORT_EVERY_MS) return;
    last = { tenth, at: Date.now() };
    const bar = "█".repeat(Math.floor(share * BAR)).padEnd(BAR, "░");
    frontend.notify({
      severity: "info",
      title: `${bar} ${Math.floor(share * 100)}% of ${formatSize(total)}`,
    });
  };
}

async function install(
  control: SessionControl,
  { id, file }: Candidate,
  signal: AbortSignal,
): Promise<AgentCommandResult> {
  const { home, env } = control;
  const { frontend } = control.session;
  const say = (title: string) => frontend.notify({ severity: "info", title });
  if (!hasRuntime(home)) {
    say("Installing the runtime…");
    await installRuntime(control, signal);
  }
  if (file) {
    say(`Downloading ${id}. If you stop it, it goes on from there next time.`);
    await download(
      { file, path: locateModel(home, id), env, onProgress: reportProgress(frontend, file.bytes) },
      signal,
    );
  }
  say("Loading the model, and checking it with a request…");
  const provider = findProvider("local");
  const sources = listSources(control);
  const settings = { ...sources.provider, contextWindow: undefined };
  const model = await connectModel(
    { ...sources, provider: settings },
    { provider, baseUrl: "", idleMs: 0 },
    id,
  );
  await checkModel(model, signal);
  return {
    message: describeReady(provider.name, model) + (await saveProvider(control, provider, { model: id })),
  };
}

export async function setUpEmbedded(
  control: SessionControl,
  named: string | undefined,
  signal: AbortSignal,
): Promise<AgentCommandResult> {
  const { home } = control;
  const { frontend } = control.session;
  const runtime = hasRuntime(home)
    ? ""
    : ` Its runtime, node-llama-cpp, takes about ${formatSize(RUNTIME_BYTES)} in ${home}.`;
  let id = named;
  if (!id) {
    const { options, fault } = await listChoices(control, signal);
    const other = "a Hugging Face GGUF repository, as owner/name:Q4_K_M, or the path of a .gguf file";
    if (options.length === 0) {
      if (!(fault instanceof StemError)) throw fault;
      throw new StemError(fault.code, `${fault.message} You can also run /onboard local with ${other}.`);
    }
    if (!frontend.attended) {
      const lines = options.map(
        ({ value, label, description }) => `- \`/onboard local ${value}\`: ${label}, ${description}`,
      );
      return { message: `Name the model to install.${runtime}\n${lines.join("\n")}`, failed: true };
    }
    const message = `Which model should run on this machine, with its ${formatSize(measureMemory())} of memory?${runtime} You can also type ${other}.`;
    [id] =
      (await frontend.ask({ message, options, default: options[0]?.value, allowOther: true }, signal)) ?? [];
    if (!id) return UNCHANGED;
    // The list has shown its size, so no confirmation is needed.
    if (options.some(({ value }) => value === id))
      return install(control, await findCandidate(control, id, signal), signal);
  }
  const candidate = await findCandidate(control, id, signal);
  if (!candidate.file && !runtime) return install(control, candidate, signal);
  const message = `${id}: ${describeSize(home, candidate)}.${runtime}`;
  // In a script, naming the model is the consent.
  if (!frontend.attended) frontend.notify({ severity: "info", title: message });
  const options = [
    { value: "yes", label: "Install" },
    { value: "no", label: "Cancel" },
  ];
  const answer = frontend.attended
    ? await frontend.ask({ message, options, default: "yes" }, signal)
    : ["yes"];
  return answer?.[0] === "yes" ? install(control, candidate, signal) : UNCHANGED;
}
