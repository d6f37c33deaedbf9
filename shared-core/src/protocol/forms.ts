import type { CreateElicitationResponse, ElicitationSchema, EnumOption } from "@agentclientprotocol/sdk";
import type { Question } from "./frontend.ts";
import { type FieldMeta, metaOf, withMeta } from "./meta.ts";

/** A question as a form: the field `answer`, and `other` where free text is accepted beside the options. */
export function toForm(question: Question): ElicitationSchema {
  const { options, multiple, allowOther, secret } = question;
  const preset = question.default === undefined ? {} : { default: question.default };
  if (!options) {
    const answer = {
      type: "string" as const,
      title: "Answer",
      ...preset,
      ...(secret && withMeta<FieldMeta>({ secret })),
    };
    return { type: "object", properties: { answer } };
  }
  const choices = options.map(({ value, label, description }) => ({
    const: value,
    title: label,
    description,
  }));
  const answer = multiple
    ? { type: "array" as const, title: "Choose any", items: { anyOf: choices } }
    : { type: "string" as const, title: "Choose one", oneOf: choices, ...preset };
  return allowOther
    ? { type: "object", properties: { answer, other: { type: "string", title: "Or type an answer" } } }
    : { type: "object", properties: { answer }, required: ["answer"] };
}

/** For our own clients: the question that `toForm` was given. */
export function fromForm(form: { message: string; requestedSchema: ElicitationSchema }): Question {
  const { answer, other } = form.requestedSchema.properties ?? {};
  const field: {
    oneOf?: EnumOption[];
    items?: { anyOf: EnumOption[] };
    default?: string;
    _meta?: Record<string, unknown>;
  } = Object(answer);
  return {
    message: form.message,
    options: (field.oneOf ?? field.items?.anyOf)?.map((option) => ({
      value: option.const,
      label: option.title,
      description: option.description ?? undefined,
    })),
    multiple: field.items !== undefined,
    allowOther: other !== undefined,
    default: field.default,
    secret: metaOf<FieldMeta>(field)?.secret,
  };
}

/** For our own clients: the form of `toForm`, filled in. */
export function fillForm(
  { options, multiple }: Question,
  { chosen, typed }: { chosen: string[]; typed?: string },
): object {
  if (!options) return { answer: typed ?? "" };
  return { answer: multiple ? chosen : (chosen[0] ?? ""), other: typed ?? "" };
}

/** The answers in a filled form. A value that was not offered does not count. With one choice, typed text comes first. */
export function readForm(
  { options, multiple, allowOther }: Question,
  reply: CreateElicitationResponse,
): string[] | undefined {
  if (reply.action !== "accept") return undefined;
  const { answer, other } = Object(reply.content) as Record<string, unknown>;
  if (!options) return [typeof answer === "string" ? answer.trim() : ""];
  const chosen = [answer]
    .flat()
    .flatMap((value) => options.find((option) => option.value === value)?.value ?? []);
  const typed = allowOther && typeof other === "string" && other.trim() ? [other.trim()] : [];
  const all = multiple ? [...chosen, ...typed] : [...typed, ...chosen.slice(0, 1)];
  return all.length > 0 || multiple ? all : undefined;
}
