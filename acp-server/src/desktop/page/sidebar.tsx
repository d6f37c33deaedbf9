import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { baseName } from "@stemcode/core/chat-view/text/paths";
import { makeVisible } from "@stemcode/core/base/visible-text";
import type { Listing } from "../messages.ts";

/** Each folder has a page of its own, with its own agent and saved state. */
function addressOf(folder: string): string {
  return `?${new URLSearchParams({ folder }).toString()}`;
}

export function Sidebar(props: {
  folder?: string;
  recent: string[];
  pick: () => void;
  forget: (folder: string) => void;
  command: (name: "newChat" | "history") => void;
}): VNode {
  const { folder, recent, pick, forget, command } = props;
  return (
    <nav class="sidebar" aria-label="Workspaces">
      <button type="button" class="item" disabled={!folder} onClick={() => command("newChat")}>
        New session
      </button>
      <button type="button" class="item" disabled={!folder} onClick={() => command("history")}>
        Sessions
      </button>
      <button type="button" class="item" onClick={pick}>
        Open folder…
      </button>
      <h2 class="note">Workspaces</h2>
      {[...new Set(folder ? [folder, ...recent] : recent)].map((path) => (
        <div key={path} class="line">
          <a
            class="item summary"
            href={path === folder ? undefined : addressOf(path)}
            title={makeVisible(path)}
            aria-current={path === folder}
          >
            {makeVisible(baseName(path) || path)}
          </a>
          {path !== folder && (
            <button
              type="button"
              class="icon-button"
              aria-label={`Forget ${baseName(path)}`}
              onClick={() => forget(path)}
            >
              ×
            </button>
          )}
        </div>
      ))}
    </nav>
  );
}

export function FolderPicker(props: {
  listing?: Listing;
  problem?: string;
  list: (path: string) => void;
  close: () => void;
}): VNode {
  const { listing, problem, list, close } = props;
  const dialog = useRef<HTMLDialogElement>(null);
  const [typed, setTyped] = useState<string>();
  useEffect(() => dialog.current?.showModal(), []);
  const go = (path: string): void => {
    setTyped(undefined);
    list(path);
  };
  const rows = [
    ...(listing?.parent ? [{ name: "..", path: listing.parent }] : []),
    ...(listing?.folders ?? []),
  ];
  return (
    <dialog ref={dialog} class="folders" aria-label="Open folder" onClose={close}>
      <input
        class="field"
        aria-label="Folder"
        placeholder="Type a path, and press Enter"
        value={typed ?? listing?.path ?? ""}
        onInput={(event) => setTyped(event.currentTarget.value)}
        onKeyDown={(event) => event.key === "Enter" && !event.isComposing && go(event.currentTarget.value)}
      />
      {problem && (
        <p role="alert" class="danger">
          {makeVisible(problem)}
        </p>
      )}
      <div class="choices">
        {rows.map(({ name, path }) => (
          <button key={path} type="button" class="item summary" onClick={() => go(path)}>
            {makeVisible(name)}
          </button>
        ))}
      </div>
      <div class="actions">
        <button
          type="button"
          class="button primary"
          disabled={!(typed ?? listing)}
          onClick={() => location.assign(addressOf(typed ?? listing?.path ?? ""))}
        >
          Open
        </button>
        <button type="button" class="button" onClick={close}>
          Cancel
        </button>
      </div>
    </dialog>
  );
}
