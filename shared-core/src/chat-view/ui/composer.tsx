import type { VNode } from "preact";
import { useLayoutEffect, useReducer, useRef, useState } from "preact/hooks";
import { formatSize } from "../../base/limits.ts";
import { fromPrompt, isEmpty, joinDrafts } from "../../client/draft.ts";
import type { Outbox } from "../model/outbox.ts";
import { Attachment, IMAGE_TYPES } from "./attachment.tsx";
import { useChat } from "./chat-context.ts";
import { IconButton, isSubmitKey } from "./controls.tsx";
import { useListbox } from "./listbox.tsx";
import { SessionOptions, Usage } from "./session-options.tsx";
import { useSuggestions } from "./suggestions.ts";

const LARGEST_IMAGE = 20 * 1024 * 1024;

export function Composer(): VNode {
  const chat = useChat();
  const { outbox, session } = chat;
  const { draft } = outbox;
  const input = useRef<HTMLTextAreaElement>(null);
  // Keys can come faster than frames, and each must act on what the one before it left.
  const [, redraw] = useReducer<number, void>((count) => count + 1, 0);
  const [dismissed, setDismissed] = useState<string>();
  const tabbing = useRef(false);
  const recalled = useRef({ text: "", index: Infinity });

  const caret = input.current?.value === draft.text ? input.current.selectionStart : draft.text.length;
  const write = (text: string, at: number): void => {
    outbox.edit({ ...outbox.draft, text });
    if (input.current) input.current.value = text;
    input.current?.setSelectionRange(at, at);
    redraw();
  };
  const canSteer = session?.canSteer === true;
  const send = (afterTurn = false): void => {
    outbox.sendDraft({ afterTurn });
    if (input.current) input.current.value = outbox.draft.text;
    input.current?.focus();
    redraw();
  };
  const typed = dismissed === draft.text ? "" : draft.text.slice(0, caret);
  const suggestions = useSuggestions(session, typed, (start, text, complete) => {
    write(draft.text.slice(0, start) + text + draft.text.slice(caret).replace(/^ /, ""), start + text.length);
    if (complete && !tabbing.current) send();
  });
  const list = useListbox("Suggestions", suggestions, typed);

  useLayoutEffect(() => {
    // At start-up the focus may be in the editor, and stays there.
    if (chat.cues.focus > 0 || document.hasFocus()) input.current?.focus();
  }, [chat.cues.focus]);

  /** Steps through earlier messages, as a shell does, while the draft is empty or one of them. */
  const recall = (step: number): boolean => {
    if (
      draft.text &&
      (draft.text !== recalled.current.text || draft.text.includes("\n", step < 0 ? 0 : caret))
    ) {
      return false;
    }
    const sent = (session?.transcript.items ?? []).flatMap((item) =>
      item.type === "user" || item.type === "steer" ? [item.content] : [],
    );
    const index = (draft.text ? recalled.current.index : sent.length) + step;
    if (index < 0 || index > sent.length) return false;
    const { text } = fromPrompt(sent[index] ?? []);
    recalled.current = { text, index };
    setDismissed(text);
    write(text, text.length);
    return true;
  };

  const handleKey = (event: KeyboardEvent): boolean => {
    const [request] = chat.requests;
    // Tab completes, and never sends.
    tabbing.current = event.key === "Tab";
    if (suggestions.length > 0 && event.key === "Escape") setDismissed(draft.text);
    else if (list.handleKey(event)) return true;
    else if (event.key === "Tab" && !event.shiftKey && list.chooseActive()) return true;
    else if (event.key === "ArrowUp" || event.key === "ArrowDown")
      return recall(event.key === "ArrowUp" ? -1 : 1);
    else if (!isSubmitKey(event)) return false;
    else if (!isEmpty(outbox.draft)) send(event.altKey);
    else if ((event.ctrlKey || event.metaKey) && !event.repeat && request?.type === "approval")
      request.choose("once");
    return true;
  };

  const takeFiles = (event: Event, files: FileList | undefined): void => {
    if (!files?.length) return;
    event.preventDefault();
    for (const file of files) attachImage(outbox, file);
  };

  return (
    <div
      class="composer"
      onDragOver={(event) => event.dataTransfer?.types.includes("Files") && event.preventDefault()}
      onDrop={(event) => takeFiles(event, event.dataTransfer?.files)}
    >
      {suggestions.length > 0 && <div class="popup suggestions">{list.view}</div>}
      {draft.attachments.length > 0 && (
        <div class="chips">
          {draft.attachments.map((block) => (
            <Attachment
              block={block}
              onRemove={() => {
                outbox.edit({ ...draft, attachments: draft.attachments.filter((other) => other !== block) });
                chat.focusComposer();
              }}
            />
          ))}
        </div>
      )}
      {outbox.problem && (
        <p class="note danger" role="alert">
          {outbox.problem}
        </p>
      )}
      <div class="grow" data-text={draft.text.slice(0, 2000)}>
        <textarea
          ref={input}
          rows={1}
          aria-label="Message"
          aria-autocomplete="list"
          placeholder={
            canSteer ? "Steer this turn" : outbox.busy ? "Queue a follow-up" : "Ask, or describe a change"
          }
          value={draft.text}
          {...list.aria}
          onInput={(event) => {
            outbox.edit({ ...outbox.draft, text: event.currentTarget.value });
            setDismissed(undefined);
            redraw();
          }}
          onBlur={() => setDismissed(outbox.draft.text)}
          onKeyDown={(event) => {
            if (!handleKey(event)) return;
            event.preventDefault();
            event.stopPropagation();
          }}
          onPaste={(event) => {
            // Office programs copy a picture of the text along with the text.
            if (!event.clipboardData?.getData("text/plain")) takeFiles(event, event.clipboardData?.files);
          }}
        />
      </div>
      <div class="toolbar">
        {session && <SessionOptions session={session} />}
        <span class="spacer" />
        {session?.transcript.usage && <Usage usage={session.transcript.usage} />}
        {outbox.busy && <IconButton icon="stop" label="Stop" class="stop" onClick={() => outbox.stop()} />}
        {canSteer && !isEmpty(draft) && (
          <IconButton icon="history" label="Send after this turn (Alt+Enter)" onClick={() => send(true)} />
        )}
        {(!outbox.busy || !isEmpty(draft)) && (
          <IconButton
            icon="up"
            label={canSteer ? "Steer" : outbox.busy ? "Queue" : "Send"}
            class="send"
            disabled={isEmpty(draft)}
            onClick={() => send()}
          />
        )}
      </div>
    </div>
  );
}

function attachImage(outbox: Outbox, file: File): void {
  const refuse = (problem: string): void => outbox.edit(outbox.draft, problem);
  if (!IMAGE_TYPES.includes(file.type)) {
    return refuse(`${file.name} is not a PNG, JPEG, GIF or WebP image. Type @ to add a file of the project.`);
  }
  if (file.size > LARGEST_IMAGE) {
    return refuse(
      `${file.name} is ${formatSize(file.size)}. Use an image under ${formatSize(LARGEST_IMAGE)}.`,
    );
  }
  const reader = new FileReader();
  reader.onerror = () => refuse(`${file.name} could not be read.`);
  reader.onload = () => {
    const data = (reader.result as string).replace(/^.*?,/, "");
    const { draft } = outbox;
    const { attachments } = joinDrafts(draft, {
      text: "",
      attachments: [{ type: "image", mimeType: file.type, data }],
    });
    outbox.edit({ ...draft, attachments });
  };
  reader.readAsDataURL(file);
}
