import * as z from "zod";
import { StemError } from "../base/errors.ts";
import { mendArguments } from "./mend-arguments.ts";

// Every call needs its tool's JSON Schema, and converting one costs more than most calls do.
const converted = new WeakMap<z.ZodType, Record<string, unknown>>();

/** A zod schema as the leanest JSON Schema that says the same to a model. */
export function toParameters(schema: z.ZodType): Record<string, unknown> {
  const known = converted.get(schema);
  if (known) return known;
  const { $schema: _dialect, ...parameters } = z.toJSONSchema(schema, {
    io: "input",
    override({ jsonSchema }) {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
    },
  });
  converted.set(schema, parameters);
  return parameters;
}

/** Mends and validates a call's arguments. The error tells the model what is still wrong with them. */
export function parseArguments<Input>(name: string, schema: z.ZodType<Input>, value: unknown): Input {
  const parameters = toParameters(schema);
  const { success, data, error } = schema.safeParse(mendArguments(value, parameters), { reportInput: true });
  if (success) return data;
  const faults = error.issues.map(({ path, message, input }) =>
    input === undefined ? `"${path.join(".")}" is required` : `"${path.join(".")}": ${message}`,
  );
  const { properties, required } = parameters;
  const names = Object.keys(Object(properties)).map((key) =>
    Array.isArray(required) && required.includes(key) ? key : `${key}?`,
  );
  throw new StemError(
    "usage",
    `Wrong arguments: ${faults.join("; ")}. Call ${name} again with {${names.join(", ")}}.`,
  );
}
