import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { nameFolder } from "@stemcode/core/client/text/paths";
import { makeVisible } from "@stemcode/core/base/visible-text";
import type { Listing } from "../messages.ts";

export function Sidebar(props: {
  folder?: string;
  recent: string[];
  /** The chat view draws its list of chats in this. */
  overview: HTMLElement;
  open: (folder: string) => void;
  pick: () => void;
  forget: (folder: string) => void;
  newChat: () => void;
}): VNode {
  const { folder, recent, overview, open, pick, forget, newChat } = props;
  const folders = [...new Set(folder ? [...recent, folder] : recent)];
  return (
    <nav class="sidebar" aria-label="Chats and workspaces">
      <button type="button" class="item" disabled={!folder} onClick={newChat}>
        New session
      </button>
      <div class="overview" ref={(slot) => (overview.isConnected ? undefined : slot?.append(overview))} />
      <div class="workspaces">
        <h2 class="note">Workspaces</h2>
        {folders.map((path) => (
          <div key={path} class="line">
            <button
              type="button"
              class="item summary"
              title={makeVisible(path)}
              aria-current={path === folder}
              onClick={() => open(path)}
            >
              {makeVisible(nameFolder(path, folders))}
            </button>
            {path !== folder && (
              <button
                type="button"
                class="icon-button"
                aria-label={`Forget ${nameFolder(path, folders)}`}
                onClick={() => forget(path)}
              >
                ×
              </button>
            )}
          </div>
        ))}
      </div>
      <button type="button" class="item" onClick={pick}>
        Open folder…
      </button>
    </nav>
  );
}

export function FolderPicker(props: {
  listing?: Listing;
  problem?: string;
  list: (path: string) => void;
  open: (path: string) => void;
  close: () => void;
}): VNode {
  const { listing, problem, list, open, close } = props;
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
          onClick={() => open(typed ?? listing?.path ?? "")}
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
