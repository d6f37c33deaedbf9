import { within } from "../../base/deadline.ts";
import { untilAborted } from "../../base/abort.ts";
import { StemError } from "../../base/errors.ts";
import { type Browser, startBrowser } from "./devtools.ts";
import { collectErrors } from "./page-log.ts";
import { controlTraffic, type Traffic, type TrafficOptions } from "./traffic.ts";
import { openTunnel, type Tunnel } from "./tunnel.ts";

const VIEWPORT = { width: 1280, height: 800, deviceScaleFactor: 1, mobile: false };
const START_MS = 60_000;
/** A page that polls or streams is never idle. */
const IDLE_MS = 3000;
/** For the browser's own work on a busy machine: starting a renderer, or drawing. */
const WORK_MS = 20_000;
const READ_PAGE = `({
  url: location.href,
  title: document.title.slice(0, 300),
  status: performance.getEntriesByType("navigation")[0]?.responseStatus,
  text: (document.body?.innerText ?? "").slice(0, 1e6),
})`;

export interface RenderRequest extends TrafficOptions {
  program: string;
  env: NodeJS.ProcessEnv;
  screenshot: boolean;
  timeoutSeconds: number;
}

export interface Rendering {
  page?: { url: string; title: string; status?: number; text: string };
  loaded: boolean;
  errors: string[];
  traffic: Traffic;
  /** A PNG in base64. */
  picture?: string;
}

async function visit(
  browser: Browser,
  tunnel: Tunnel,
  request: RenderRequest,
  signal: AbortSignal,
): Promise<Rendering> {
  const [url] = request.approved;
  const target = await within(START_MS, signal, () =>
    browser.send<{ targetId: string }>("Target.createTarget", { url: "about:blank" }),
  );
  if (!target)
    throw new StemError("failed", `${request.program} did not start. web.browser can name another browser.`);
  // A page's main frame has the id of its target.
  const frameId = target.targetId;
  const { sessionId } = await browser.send<{ sessionId: string }>("Target.attachToTarget", {
    ...target,
    flatten: true,
  });
  const send = <Result>(method: string, params?: object) => browser.send<Result>(method, params, sessionId);
  const traffic = await controlTraffic(browser, tunnel, frameId, request);
  const listErrors = collectErrors(browser);
  await Promise.all([
    browser.send("Browser.setDownloadBehavior", { behavior: "deny" }),
    ...["Page", "Runtime", "Log"].map((domain) => send(`${domain}.enable`)),
    send("Page.setLifecycleEventsEnabled", { enabled: true }),
    send("Emulation.setDeviceMetricsOverride", VIEWPORT),
  ]);

  const reached = new Set<string>();
  let loader: string | undefined;
  let wake = () => {};
  browser.events.on("Page.lifecycleEvent", (event: { frameId: string; loaderId: string; name: string }) => {
    if (event.frameId !== frameId) return;
    if (event.name === "init") loader = event.loaderId;
    reached.add(`${event.loaderId} ${event.name}`);
    wake();
  });
  browser.events.on("Page.javascriptDialogOpening", () => {
    send("Page.handleJavaScriptDialog", { accept: false }).catch(() => {});
  });
  const reach = async (stage: string) => {
    while (!reached.has(`${loader} ${stage}`)) await new Promise<void>((resolve) => (wake = resolve));
    return true;
  };
  /** Waits with a timeout, which does not count the time that the user takes over an approval. */
  async function wait<T>(ms: number, work: Promise<T>): Promise<T | undefined> {
    const race = () => within(ms, signal, () => Promise.race([traffic.refused, work, browser.gone]));
    let result = await race();
    for (let asked = traffic.isAsking(); result === undefined && asked;) {
      asked = traffic.isAsking();
      result = await race();
    }
    return result;
  }

  const allowed = request.timeoutSeconds * 1000;
  const start = await wait(
    Math.max(allowed, WORK_MS),
    send<{ errorText?: string; isDownload?: boolean }>("Page.navigate", { url: url.href }),
  );
  if (!start) throw new StemError("failed", `${url.host} did not answer in time (web.timeoutSeconds).`);
  if (start.isDownload) throw new StemError("failed", "That is a download, not a page.");
  if (start.errorText) {
    const cause = start.errorText.includes("SOCKS") ? "no connection" : start.errorText;
    throw new StemError(
      "failed",
      `Cannot open ${url.href} (${cause}). Check the URL, and that the server is running.`,
    );
  }
  const loaded = (await wait(allowed, reach("load"))) ?? false;
  if (loaded) await wait(IDLE_MS, reach("networkIdle"));
  // An endless script would keep the page from answering.
  else send("Runtime.terminateExecution").catch(() => {});

  const read = async () => {
    const params = { expression: READ_PAGE, returnByValue: true };
    return (await send<{ result: { value?: Rendering["page"] } }>("Runtime.evaluate", params)).result.value;
  };
  // The first try fails if it meets a navigation.
  const page = await wait(WORK_MS, read().catch(read));
  const shot =
    page && request.screenshot
      ? await wait(WORK_MS, send<{ data: string }>("Page.captureScreenshot"))
      : undefined;
  return { page, loaded, errors: listErrors(), traffic, picture: shot?.data };
}

/** Opens a page in a browser of its own, which has ended by the time this returns. */
export async function render(request: RenderRequest, signal: AbortSignal): Promise<Rendering> {
  const tunnel = await openTunnel();
  let browser: Browser | undefined;
  try {
    browser = await startBrowser(request.program, tunnel.port, request.env);
    return await untilAborted(visit(browser, tunnel, request, signal), signal);
  } finally {
    tunnel.close();
    await browser?.close();
  }
}
