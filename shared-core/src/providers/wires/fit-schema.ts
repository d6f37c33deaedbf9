// Tools from MCP servers bring any JSON Schema, and a provider refuses the whole request for one keyword.
// A fitted schema can allow more than the original, against which the tool still checks its arguments.
import { isObject } from "../../base/is-object.ts";
import { type Sparse as Schema } from "../../config/settings-layer.ts";

const UNIONS = ["anyOf", "oneOf", "allOf"];
const MAPS = new Set(["properties", "$defs", "definitions"]);
/** What Gemini's schemas, a subset of OpenAPI's, have besides those that hold other schemas. */
const PLAIN_KEYWORDS = [
  "description",
  "minimum",
  "maximum",
  "minItems",
  "maxItems",
  "minLength",
  "maxLength",
];
/** References can be circular. */
const DEEPEST_REFERENCE = 3;

const asSchema = (value: unknown): Schema => (isObject(value) ? value : {});
const asList = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

function mapValues(map: unknown, change: (schema: Schema) => Schema): Schema {
  return Object.fromEntries(
    Object.entries(asSchema(map)).map(([name, value]) => [name, change(asSchema(value))]),
  );
}

function follow({ $ref, ...rest }: Schema, root: Schema): Schema {
  if (typeof $ref !== "string" || !$ref.startsWith("#")) return rest;
  const path = $ref.split("/").slice(1);
  return { ...path.reduce((parent, name) => asSchema(parent[name]), root), ...rest };
}

/** The properties of all the branches, as one object. Only `allOf` keeps what its branches require. */
function mergeBranches(schema: Schema, root: Schema): Schema {
  const { anyOf, oneOf, allOf, ...rest } = schema;
  const read = (list: unknown) => asList(list).map((branch) => follow(asSchema(branch), root));
  const branches = [...read(anyOf), ...read(oneOf), ...read(allOf)];
  const properties = new Map<string, unknown[]>();
  for (const [name, value] of branches.flatMap((branch) => Object.entries(asSchema(branch.properties))))
    properties.set(name, [...(properties.get(name) ?? []), value]);
  const merged = [...properties].map(([name, forms]) => [
    name,
    forms.length > 1 ? { anyOf: forms } : forms[0],
  ]);
  const required = [...new Set([rest, ...read(allOf)].flatMap((part) => asList(part.required)))];
  return {
    ...rest,
    properties: { ...Object.fromEntries(merged), ...asSchema(rest.properties) },
    ...(required.length > 0 && { required }),
  };
}

/** OpenAI refuses an array without `items`, and Ollama a schema that is `true`. */
function completeSchema(schema: Schema): Schema {
  const entries = Object.entries(schema).map(([keyword, value]) => {
    if (MAPS.has(keyword)) return [keyword, mapValues(value, completeSchema)];
    if (UNIONS.includes(keyword))
      return [keyword, asList(value).map((branch) => completeSchema(asSchema(branch)))];
    if (keyword !== "items") return [keyword, value];
    return [keyword, completeSchema(Array.isArray(value) ? { anyOf: value } : asSchema(value))];
  });
  const lacksItems = [schema.type].flat().includes("array") && !("items" in schema);
  return { ...Object.fromEntries(entries), ...(lacksItems && { items: {} }) };
}

function toPlain(schema: Schema, root: Schema, depth: number): Schema {
  if (schema.$ref)
    return depth < DEEPEST_REFERENCE ? toPlain(follow(schema, root), root, depth + 1) : { type: "object" };
  if (schema.allOf) {
    if (depth >= DEEPEST_REFERENCE) return { type: "object" };
    const { allOf: _nested, ...first } = follow(asSchema(asList(schema.allOf)[0]), root);
    return toPlain({ ...first, ...mergeBranches(schema, root) }, root, depth + 1);
  }
  const inner = (value: unknown) => toPlain(asSchema(value), root, depth);
  const kept = Object.fromEntries(
    Object.entries(schema).filter(([keyword]) => PLAIN_KEYWORDS.includes(keyword)),
  );
  const types = [schema.type ?? []].flat().filter((type) => type !== "null");
  const branches = (
    types.length > 1 ? types.map((type) => ({ ...schema, type })) : asList(schema.anyOf ?? schema.oneOf)
  ).filter((branch) => asSchema(branch).type !== "null");
  if (branches.length > 0 && !(schema.properties && types.length < 2))
    return branches.length === 1
      ? { ...inner(branches[0]), ...kept }
      : { ...kept, anyOf: branches.map(inner) };

  const values = ("const" in schema ? [schema.const] : asList(schema.enum)).filter((value) => value !== null);
  const guessed =
    values.length > 0 ? typeof values[0] : schema.properties ? "object" : schema.items ? "array" : "string";
  const type = types[0] ?? guessed;
  if (type === "array") return { ...kept, type, items: inner(schema.items) };
  if (type === "object") {
    const properties = mapValues(schema.properties, inner);
    const required = asList(schema.required).filter((name) => String(name) in properties);
    return { ...kept, type, properties, ...(required.length > 0 && { required }) };
  }
  if (values.length === 0) return { ...kept, type };
  if (type === "string") return { ...kept, type, enum: values.map(String) };
  // Only strings can be listed, so the model is told in words.
  const allowed = `One of ${values.map((value) => JSON.stringify(value)).join(", ")}.`;
  return { ...kept, type, description: [kept.description, allowed].filter(Boolean).join(" ") };
}

/** A tool's parameters as every provider takes them: one object at the top. `plain` is the subset that Gemini and a grammar take. */
export function fitSchema(parameters: Schema, plain: boolean): Schema {
  const { $schema: _dialect, enum: _values, not: _not, ...top } = follow(parameters, parameters);
  const fitted = completeSchema({ ...mergeBranches(top, parameters), type: "object" });
  return plain ? toPlain(fitted, fitted, 0) : fitted;
}
