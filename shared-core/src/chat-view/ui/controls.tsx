import type { ComponentChildren, RefObject, VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import type { RecoveryAction } from "../model/recovery-actions.ts";
import { Icon, type IconName } from "./icon.tsx";

export function IconButton(props: {
  icon: IconName;
  label: string;
  onClick: () => void;
  class?: string;
  disabled?: boolean;
}): VNode {
  const { icon, label, onClick, disabled } = props;
  return (
    <button
      type="button"
      class={`icon-button ${props.class ?? ""}`}
      aria-label={label}
      title={label}
      disabled={disabled}
      onClick={onClick}
    >
      <Icon name={icon} />
    </button>
  );
}

export function CopyButton({ text, label }: { text: string; label: string }): VNode {
  const [copied, setCopied] = useState(false);
  const copy = (): void => {
    // The copy event works in every host; the clipboard API needs a secure page and a permission.
    const write = (event: ClipboardEvent): void => {
      event.clipboardData?.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", write);
    setCopied(document.execCommand("copy"));
    document.removeEventListener("copy", write);
    setTimeout(() => setCopied(false), 1500);
  };
  return <IconButton icon={copied ? "check" : "copy"} label={copied ? "Copied" : label} onClick={copy} />;
}

/** A one-line row that opens. It follows `auto` until the user has chosen. */
export function Disclosure(props: {
  icon: IconName;
  summary: ComponentChildren;
  aside?: ComponentChildren;
  class?: string;
  auto?: boolean;
  /** A function, so that closed content costs nothing. Without one the row does not open. */
  body?: () => ComponentChildren;
}): VNode {
  const [chosen, choose] = useState<boolean>();
  const open = props.body !== undefined && (chosen ?? props.auto ?? false);
  const [button, holdFocus] = useHeldFocus<HTMLButtonElement>();
  const close = (): void => {
    holdFocus();
    choose(false);
  };
  const face = (
    <>
      <Icon name={props.icon} />
      <span class="summary">{props.summary}</span>
    </>
  );
  return (
    <div class={`disclosure ${props.class ?? ""}`} onKeyDown={chosen ? onEscape(close) : undefined}>
      <div class="line">
        {props.body ? (
          <button ref={button} type="button" class="face" aria-expanded={open} onClick={() => choose(!open)}>
            {face}
            <Icon name="chevron" />
          </button>
        ) : (
          <div class="face">{face}</div>
        )}
        {props.aside}
      </div>
      {open && (
        <div class="body" tabIndex={-1}>
          {props.body?.()}
        </div>
      )}
    </div>
  );
}

export function ActionButtons({ actions }: { actions: RecoveryAction[] }): VNode | null {
  if (actions.length === 0) return null;
  return (
    <div class="actions">
      {actions.map((action, index) => (
        <button type="button" class={index === 0 ? "button primary" : "button"} onClick={() => action.run()}>
          {action.label}
        </button>
      ))}
    </div>
  );
}

export function Counts({ added, removed }: { added: number; removed: number }): VNode {
  return (
    <span class="counts" role="img" aria-label={`${added} added, ${removed} removed`}>
      {added > 0 && <span class="added">+{added}</span>}
      {removed > 0 && <span class="removed">−{removed}</span>}
    </span>
  );
}

/** How much of a long list is drawn, and the button that draws more. */
export function usePaging(total: number, first: number, noun: string): [number, VNode | false] {
  const [asked, setAsked] = useState(0);
  const limit = Math.max(first, asked);
  // A button for only a couple of lines would take as much room as the lines.
  const shown = total <= limit + 2 ? total : limit;
  const step = Math.min(total - shown, 1000);
  const rest = total - shown > step ? ` of ${(total - shown).toLocaleString("en")}` : "";
  return [
    shown,
    shown < total && (
      <button type="button" class="more" aria-expanded={false} onClick={() => setAsked(shown + step)}>
        Show {step.toLocaleString("en")}
        {rest} more {noun}
      </button>
    ),
  ];
}

export function isSubmitKey(event: KeyboardEvent): boolean {
  return event.key === "Enter" && !event.shiftKey;
}

/** A key handler for something that Esc closes. The key goes no further, where it would stop the turn. */
export function onEscape(close: () => void): (event: KeyboardEvent) => void {
  return (event) => {
    if (event.key !== "Escape") return;
    event.stopPropagation();
    close();
  };
}

/** An element that stays, and the way to move the focus there from a button that is about to go. */
export function useHeldFocus<Element extends HTMLElement>(): [RefObject<Element | null>, () => void] {
  const element = useRef<Element>(null);
  return [element, () => element.current?.focus({ preventScroll: true })];
}

export function focusOnMount(element: HTMLElement | null): void {
  // A ref is set before its element is in the page.
  queueMicrotask(() => element?.focus());
}
