// The desktop page: the chat view, between the parts that an editor would have supplied.
import { render } from "preact";
import { nameFolder } from "@stemcode/core/client/text/paths";
import type { HostMessage, ViewMessage, ViewStatus } from "@stemcode/core/protocol/host";
import { makeVisible } from "@stemcode/core/base/visible-text";
import { notifyInBrowser, type Shown, Viewer } from "@stemcode/core/chat-view/parts";
import type { Listing, ServerMessage } from "../messages.ts";
import { Link } from "./link.ts";
import { FolderPicker, Sidebar } from "./sidebar.tsx";

interface State {
  folder?: string;
  recent: string[];
  isApp?: boolean;
  activity?: ViewStatus["state"];
  shown?: Shown;
  picker?: { listing?: Listing; problem?: string };
  problem?: string;
}

const { mountChat } = (await import(new URL("chat-view.js", import.meta.url).href)) as {
  mountChat: (
    element: HTMLElement,
    post: (message: ViewMessage) => void,
    overview: HTMLElement,
  ) => (message: HostMessage) => void;
};
const [frame, chat] = [document.createElement("div"), document.createElement("div")];
const overview = document.createElement("div");
frame.className = "stemcode frame";
chat.className = "chat";
document.body.append(frame, chat);

const state: State = { recent: [] };
const link = new Link((problem) => update({ problem }));
let deliver: (message: HostMessage) => void = () => {};

function update(change: Partial<State>): void {
  const { folder, recent, activity, shown, picker, problem } = Object.assign(state, change);
  document.title = `${activity === "waiting" ? "● " : ""}${folder ? `${nameFolder(folder, recent)} – ` : ""}StemCode`;
  const forget = (path: string): void => {
    link.post({ type: "forgetFolder", path });
    update({ recent: recent.filter((other) => other !== path) });
  };
  const newChat = (): void => deliver({ type: "command", name: "newChat" });
  const open = (cwd: string): void => link.post({ type: "openWorkspace", cwd });
  const list = (path: string): void => link.post({ type: "listFolder", path });
  render(
    <>
      <Sidebar
        folder={folder}
        recent={recent}
        overview={overview}
        open={open}
        pick={pickFolder}
        forget={forget}
        newChat={newChat}
      />
      {shown && (
        <Viewer key={shown} shown={shown} folder={folder ?? ""} close={() => update({ shown: undefined })} />
      )}
      {picker && (
        <FolderPicker {...picker} list={list} open={open} close={() => update({ picker: undefined })} />
      )}
      {problem && (
        <div class="banner line" role="alert">
          <p>{makeVisible(problem)}</p>
          <button
            type="button"
            class="icon-button"
            aria-label="Dismiss"
            onClick={() => update({ problem: undefined })}
          >
            ×
          </button>
        </div>
      )}
    </>,
    frame,
  );
}

function pickFolder(): void {
  update({ picker: {} });
  link.post({ type: "listFolder", path: state.folder ? `${state.folder}/..` : "~" });
}

function fromView(message: ViewMessage): void {
  notifyInBrowser(message);
  if (message.type === "status") update({ activity: message.status.state });
  else if (message.type === "action") pickFolder();
  else if (message.type === "openDiff") update({ shown: message });
  else if (message.type === "closeDiffs") {
    if (state.shown?.type === "openDiff" && state.shown.proposed) update({ shown: undefined });
  } else if (message.type === "openLink" && !(state.isApp && /^http/i.test(message.url)))
    window.open(message.url, "_blank", "noreferrer");
  else if (message.type !== "log" || message.level === "error") link.post(message);
}

function fromServer(message: ServerMessage): void {
  if (message.type === "window") {
    update(message);
    deliver = mountChat(chat, fromView, overview);
    deliver({ type: "command", name: "focus" });
  } else if (message.type === "folder") {
    const { folder } = message;
    // A reload comes back to this folder.
    history.replaceState(null, "", `?${new URLSearchParams({ folder }).toString()}`);
    // The list keeps its order, so that no folder moves from under the pointer.
    update({
      folder,
      recent: [...new Set([...state.recent, ...message.recent])],
      picker: undefined,
      shown: undefined,
    });
    deliver({ type: "command", name: "focus" });
  } else if (message.type === "listing") {
    const { listing = state.picker?.listing, problem } = message;
    if (state.picker) update({ picker: { listing, problem } });
  } else if (message.type === "file") update({ shown: message });
  else if (message.type === "problem" && state.picker)
    update({ picker: { ...state.picker, problem: message.problem } });
  else if (message.type === "problem") update({ problem: message.problem });
  else deliver(message);
}

// Closing the window would cut the running turns short.
window.addEventListener("beforeunload", (event) => {
  if (state.activity === "working" || state.activity === "waiting") event.preventDefault();
});
await link.listen(fromServer);
deliver({ type: "command", name: "stop" });
update({ problem: "StemCode has ended. Run `stemcode desktop` again; your sessions are kept." });
