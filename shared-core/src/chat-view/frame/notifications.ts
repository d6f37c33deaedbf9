import type { ViewMessage } from "../../protocol/host.ts";

let shown: Notification | undefined;

/** Gives a page that hosts the view the browser's notifications. Pass it every message from the view. */
export function notifyInBrowser(message: ViewMessage): void {
  // Browsers offer them only to HTTPS and loopback pages.
  if (!("Notification" in window)) return;
  if (message.type === "status" && message.status.state === "working") {
    // Someone has answered, perhaps elsewhere.
    shown?.close();
    // A browser takes the question only right after a click or a key, such as the one that sent a message.
    if (Notification.permission === "default" && navigator.userActivation.isActive)
      void Notification.requestPermission();
  } else if (message.type === "notify" && Notification.permission === "granted") {
    shown?.close();
    const own = (shown = new Notification("StemCode", { body: message.text }));
    own.onclick = () => window.focus();
    window.addEventListener("focus", () => own.close(), { once: true });
  }
}
