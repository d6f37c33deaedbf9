import type { ElicitationSchema, EnumOption } from "@agentclientprotocol/sdk";
import { metaOf, type FieldMeta } from "../../protocol/meta.ts";
import type { FormValues } from "../../client/user-requests.ts";

/** A property of an elicitation form, with the schema's several ways to list options made one. */
export interface Field {
  name: string;
  type: string;
  title?: string;
  description?: string;
  required: boolean;
  secret: boolean;
  options?: EnumOption[];
  initial?: FormValues[string];
}

interface Property {
  type: string;
  title?: string | null;
  description?: string | null;
  default?: FormValues[string] | null;
  enum?: string[] | null;
  oneOf?: EnumOption[] | null;
  anyOf?: EnumOption[] | null;
  items?: Property;
  _meta?: Record<string, unknown> | null;
}

export function fieldsOf(schema: ElicitationSchema): Field[] {
  return Object.entries((schema.properties ?? {}) as Record<string, Property>).map(([name, property]) => {
    const listed = property.items ?? property;
    return {
      name,
      type: property.type,
      title: property.title ?? undefined,
      description: property.description ?? undefined,
      required: schema.required?.includes(name) ?? false,
      secret: metaOf<FieldMeta>(property)?.secret ?? false,
      options: listed.oneOf ?? listed.anyOf ?? listed.enum?.map((value) => ({ const: value, title: value })),
      initial: property.default ?? (property.type === "boolean" ? false : undefined),
    };
  });
}

/** The answers in the schema's types, without the fields that were left empty. */
export function toContent(fields: Field[], values: Partial<FormValues>): FormValues {
  const content: FormValues = {};
  for (const { name, type } of fields) {
    const value = values[name];
    if (value === undefined || value === "") continue;
    content[name] = type === "number" || type === "integer" ? Number(value) : value;
  }
  return content;
}
