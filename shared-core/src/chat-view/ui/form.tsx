import type { VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { makeVisible } from "../../base/visible-text.ts";
import type { PendingForm, FormValues } from "../../client/user-requests.ts";
import { isEmpty } from "../../client/draft.ts";
import { fieldsOf, toContent, type Field } from "../model/fields.ts";
import { matchesQuery } from "../text/format.ts";
import { useChat } from "./chat-context.ts";
import { isSubmitKey } from "./controls.tsx";
import { useKeptState } from "./kept-state.ts";
import { Markdown } from "./markdown.tsx";
import { SEARCH_FROM } from "./picker.tsx";

interface FieldProps {
  field: Field;
  label: string;
  value: FormValues[string] | undefined;
  set: (value: FormValues[string]) => void;
}

export function FormCard({ request }: { request: PendingForm }): VNode {
  const chat = useChat();
  const fields = useMemo(() => fieldsOf(request.schema), [request]);
  const [values, setValues] = useKeptState<Partial<FormValues>>(
    request,
    "values",
    Object.fromEntries(fields.map((field) => [field.name, field.initial])),
  );
  const card = useRef<HTMLElement>(null);
  useEffect(() => {
    // Someone who is typing, here or in the editor, keeps the focus.
    if (!document.hasFocus() || !isEmpty(chat.outbox.draft)) return;
    const first = card.current?.querySelector("input");
    const chosen = first?.type === "radio" && card.current?.querySelector<HTMLElement>("input:checked");
    (chosen || first)?.focus();
  }, []);

  const content = toContent(fields, values);
  const complete = fields.every(({ name, required }) => !required || name in content);
  const finish = (accepted: boolean): void => {
    if (accepted && !complete) return;
    if (accepted) request.submit(content);
    else request.cancel();
    chat.focusComposer();
  };
  // Not a <form>: sandboxed frames and the page's policy forbid submitting one.
  return (
    <section
      ref={card}
      class="card form"
      role="form"
      aria-label="Question"
      onKeyDown={(event) => {
        if (event.key === "Escape") finish(false);
        else if (isSubmitKey(event) && event.target instanceof HTMLInputElement) finish(true);
        else return;
        event.preventDefault();
        event.stopPropagation();
      }}
    >
      <div class="scroller">
        <Markdown text={request.message} />
      </div>
      {fields.map((field) => {
        const props: FieldProps = {
          field,
          label: makeVisible(field.title ?? (fields.length > 1 ? field.name : request.message)),
          value: values[field.name],
          set: (value) => setValues({ ...values, [field.name]: value }),
        };
        return (
          <div class="form-field">
            {fields.length > 1 && field.type !== "boolean" && <span class="note">{props.label}</span>}
            {field.options ? <Options {...props} /> : <Input {...props} />}
            {field.description && <span class="note">{makeVisible(field.description)}</span>}
          </div>
        );
      })}
      <div class="actions">
        <button type="button" class="button primary" disabled={!complete} onClick={() => finish(true)}>
          Submit
        </button>
        <button type="button" class="button" onClick={() => finish(false)}>
          Cancel
        </button>
      </div>
    </section>
  );
}

function Input({ field, label, value, set }: FieldProps): VNode {
  if (field.type === "boolean") {
    return (
      <label class="option">
        <input
          type="checkbox"
          checked={value === true}
          onChange={(event) => set(event.currentTarget.checked)}
        />
        <span>{label}</span>
      </label>
    );
  }
  const type = field.secret ? "password" : field.type === "string" ? "text" : "number";
  return (
    <input
      class="field"
      type={type as "text"}
      aria-label={label}
      autocomplete="off"
      spellcheck={false}
      value={String(value ?? "")}
      onInput={(event) => set(event.currentTarget.value)}
    />
  );
}

function Options({ field, label, value, set }: FieldProps): VNode {
  const [query, setQuery] = useState("");
  const options = field.options ?? [];
  const multiple = field.type === "array";
  const chosen = Array.isArray(value) ? value : value === undefined ? [] : [String(value)];
  const matching = (text: string): typeof options => options.filter(({ title }) => matchesQuery(title, text));
  const search = (text: string): void => {
    setQuery(text);
    // Enter then takes the best match, and never a choice that the search has hidden.
    if (!multiple) set(matching(text)[0]?.const ?? "");
  };
  const toggle = (option: string): void =>
    set(
      !multiple
        ? option
        : chosen.includes(option)
          ? chosen.filter((other) => other !== option)
          : [...chosen, option],
    );
  return (
    <>
      {options.length >= SEARCH_FROM && (
        <input
          class="field"
          aria-label="Search the options"
          placeholder="Search"
          value={query}
          onInput={(event) => search(event.currentTarget.value)}
        />
      )}
      <div class="options" role={multiple ? "group" : "radiogroup"} aria-label={label}>
        {matching(query).map((option) => (
          <label key={option.const} class="option">
            <input
              type={(multiple ? "checkbox" : "radio") as "radio"}
              name={field.name}
              checked={chosen.includes(option.const)}
              onChange={() => toggle(option.const)}
            />
            <span>
              {makeVisible(option.title)}
              {option.description && <span class="note">{makeVisible(option.description)}</span>}
            </span>
          </label>
        ))}
      </div>
    </>
  );
}
