import type { VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { baseName } from "@stemcode/core/client/text/paths";
import type { ViewMessage, ViewStatus } from "@stemcode/core/protocol/host";
import type { ServerEvent, SessionSummary } from "@stemcode/core/protocol/server/events";
import { makeVisible } from "@stemcode/core/base/visible-text";
import type { ServerClient } from "@stemcode/core/remote";
import { type Account, noticing } from "./account.ts";
import { hostChat, rootOf } from "./chat-host.ts";
import { AttachPanel, ContinueIn } from "./continue-in.tsx";
import { FormDialog, Problem, useAction } from "./forms.tsx";
import { Sheet } from "./sign-in.tsx";
import { changesTrace, Traces } from "./traces.tsx";
import { Icon, IconButton, type Shown, Viewer } from "@stemcode/core/chat-view/parts";

/** An outage is shown only after this long, since a move to another replica is over sooner. */
const QUIET_OUTAGE_MS = 1000;

async function downloadPatch(server: ServerClient, key: string): Promise<void> {
  const patch = await (await server.call("getPatch", { key })).blob();
  if (patch.size === 0) throw new Error("The cloud workspace has no changes.");
  const link = Object.assign(document.createElement("a"), {
    href: URL.createObjectURL(patch),
    download: `${key}.patch`,
  });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export function SessionPage(props: {
  server: ServerClient;
  sessionKey: string;
  cloud: Account["cloud"];
  menu: VNode;
  open: (key?: string) => void;
  onSummary: (summary: SessionSummary) => void;
}): VNode {
  const { sessionKey: key, cloud, menu, open, onSummary } = props;
  const [summary, setSummary] = useState<SessionSummary>();
  const [gone, setGone] = useState(!/^[\w-]{1,64}$/.test(key));
  const [lost, setLost] = useState(false);
  const [activity, setActivity] = useState<ViewStatus["state"]>();
  const [side, setSide] = useState<Shown | "trace">();
  const [traceVersion, setTraceVersion] = useState(0);
  const [attaching, setAttaching] = useState(false);
  const [deleting, setDeleting] = useState(false);
  const action = useAction();
  const chat = useRef<HTMLDivElement>(null);
  const server = useMemo(
    () =>
      noticing(props.server, 404, (route) => (route === "getReplay" || route === "stream") && setGone(true)),
    [],
  );

  useEffect(() => {
    if (gone || !chat.current) return undefined;
    let outage: number | undefined;
    function onEvent(event: ServerEvent): void {
      if (changesTrace(event)) setTraceVersion((version) => version + 1);
      if (event.type !== "hello" && event.type !== "session_changed") return;
      setSummary(event.data.session);
      onSummary(event.data.session);
    }
    function onView(message: ViewMessage): void {
      if (message.type === "status") setActivity(message.status.state);
      else if (message.type === "openDiff") setSide(message);
      else if (message.type === "closeDiffs")
        setSide((shown) =>
          shown !== "trace" && shown?.type === "openDiff" && shown.proposed ? undefined : shown,
        );
    }
    function onConnection(failure?: unknown): void {
      clearTimeout(outage);
      if (failure) outage = setTimeout(() => setLost(true), QUIET_OUTAGE_MS);
      else setLost(false);
    }
    return hostChat(chat.current, { server, key, onEvent, onView, onConnection, open });
  }, [gone]);

  const title = summary && (makeVisible(summary.title) || "Untitled");
  useEffect(() => {
    document.title = `${activity === "waiting" ? "● " : ""}${title ? `${title} – ` : ""}StemCode`;
    return () => void (document.title = "StemCode");
  }, [title, activity]);

  const attached = summary?.execution === "local" && summary.executor?.connected;
  useEffect(() => setAttaching(false), [attached]);

  if (gone) {
    return (
      <div key="gone" class="pane">
        <header class="bar bare">{menu}</header>
        <Sheet title="No such session">
          <p>It was deleted, or belongs to another workspace.</p>
        </Sheet>
      </div>
    );
  }
  const needsExecutor = summary?.execution === "local" && !attached;
  return (
    <div class="pane">
      <header class="bar">
        {menu}
        <div class="heading">
          <h1 class="summary">{title ?? "Opening…"}</h1>
          <p class="summary note" title={summary?.repository && makeVisible(summary.repository)}>
            {summary && makeVisible(whereOf(summary))}
          </p>
        </div>
        {summary && (
          <ContinueIn server={server} summary={summary} cloud={cloud} action={action} attach={setAttaching} />
        )}
        <div class="tools">
          <button
            type="button"
            class="button"
            aria-pressed={side === "trace"}
            onClick={() => setSide(side === "trace" ? undefined : "trace")}
          >
            Trace
          </button>
          {summary?.hasPatch && (
            <IconButton
              icon="download"
              label="Download the cloud's changes as a patch"
              onClick={() => action.run(() => downloadPatch(server, key))}
            />
          )}
          <IconButton icon="trash" label="Delete session" onClick={() => setDeleting(true)} />
        </div>
      </header>
      <div role="status">
        {lost && (
          <p class="strip lost">
            <Icon name="spinner" />
            The connection is lost. Trying again…
          </p>
        )}
      </div>
      {action.problem && (
        <div class="strip">
          <Problem text={action.problem} />
          <IconButton icon="close" label="Dismiss" onClick={action.dismiss} />
        </div>
      )}
      {summary && (attaching || needsExecutor) && (
        <AttachPanel
          server={server}
          summary={summary}
          action={action}
          close={needsExecutor ? undefined : () => setAttaching(false)}
        />
      )}
      <div class="split">
        <div ref={chat} class="stemcode chat" />
        {side === "trace" && (
          <Traces server={server} sessionKey={key} version={traceVersion} close={() => setSide(undefined)} />
        )}
        {side && side !== "trace" && (
          <Viewer key={side} shown={side} folder={rootOf(summary)} close={() => setSide(undefined)} />
        )}
      </div>
      {deleting && (
        <FormDialog
          label="Delete this session?"
          verb="Delete"
          destructive
          submit={() => server.call("deleteSession", { key }).then(() => open())}
          close={() => setDeleting(false)}
        >
          <p>
            Its conversation {summary?.hasPatch && "and its cloud workspace, with any changes there, "}will be
            gone for everybody. This cannot be undone.
          </p>
        </FormDialog>
      )}
    </div>
  );
}

function whereOf({ execution, executor, repository }: SessionSummary): string {
  const project = repository && baseName(repository.replace(/(\.git)?\/*$/, ""));
  if (execution === "cloud") return project ? `In the cloud, on a clone of ${project}` : "In the cloud";
  if (!executor) return "No machine is attached";
  const machine = `${executor.user}'s machine${executor.root ? `, in ${executor.root}` : ""}`;
  return executor.connected ? `On ${machine}` : `Waiting for ${machine}`;
}
