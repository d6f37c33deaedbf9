import { render } from "preact";
import type { HostMessage, ViewMessage } from "../protocol/host.ts";
import { Chat } from "./model/chat.ts";
import { runTask } from "./model/tasks.ts";
import { App } from "./ui/app.tsx";
import { ChatContext } from "./ui/chat-context.ts";
import { Overview } from "./ui/overview.tsx";

/**
 * Shows the chat in `element`, and the list of chats in `overview` if the host has room for it. The host gets messages
 * through `post`, and gives them to the function returned.
 */
export function mountChat(
  element: HTMLElement,
  post: (message: ViewMessage) => void,
  overview?: HTMLElement,
): (message: HostMessage) => void {
  let frame = 0;
  const draw = (): void => {
    frame = 0;
    render(
      <ChatContext.Provider value={chat}>
        <App />
      </ChatContext.Provider>,
      element,
    );
    if (!overview || chat.host.workspace?.type !== "open") return;
    render(
      <ChatContext.Provider value={chat}>
        <Overview isPage={false} />
      </ChatContext.Provider>,
      overview,
    );
  };
  // However fast updates come, the page is drawn once a frame.
  const chat: Chat = new Chat(post, () => (frame ||= requestAnimationFrame(draw)));
  element.classList.add("stemcode");
  element.addEventListener("keydown", leaveToInputMethod, { capture: true });
  overview?.addEventListener("keydown", leaveToInputMethod, { capture: true });
  draw();
  post({ type: "ready" });

  return (message) => {
    if (message.type === "theme") applyTheme(element, message);
    else if (message.type === "task") runTask(chat, message);
    else chat.receive(message);
  };
}

/** Enter, Escape and the arrows belong to a composition while it lasts. Safari marks its last key only by the code. */
function leaveToInputMethod(event: KeyboardEvent): void {
  if (event.isComposing || event.keyCode === 229) event.stopPropagation();
}

function applyTheme(element: HTMLElement, { kind, values }: HostMessage & { type: "theme" }): void {
  element.dataset.theme = kind;
  for (const name of Array.from(element.style)) {
    if (name.startsWith("--sc-")) element.style.removeProperty(name);
  }
  for (const [name, value] of Object.entries(values ?? {})) element.style.setProperty(`--sc-${name}`, value);
}
