// Edits another program's JSON by splicing text, so that every other byte, and each comment, stays as it was.
import { findNodeAtLocation, getNodeValue, parseTree, type Node } from "jsonc-parser";
import { removeProperty, splice } from "@stemcode/core/settings";
import { StemError } from "@stemcode/core/base/errors";

const SERVERS = "agent_servers";
const NAME = "StemCode";

function parse(text: string): Node | undefined {
  return parseTree(text, [], { allowTrailingComma: true, allowEmptyContent: true });
}

function locate(text: string, path: string): { root?: Node; servers?: Node; entry?: Node } {
  const root = parse(text);
  const servers = root && findNodeAtLocation(root, [SERVERS]);
  const wrong = [root, servers].find((node) => node && node.type !== "object");
  if (wrong) {
    const what = wrong === root ? "the file" : `"${SERVERS}"`;
    throw new StemError(
      "invalid_settings",
      `${path}: ${what} must be a JSON object. Correct it and run again.`,
    );
  }
  return { root, servers, entry: servers && findNodeAtLocation(servers, [NAME]) };
}

/** Sets the given fields of our entry. Those that the user added, such as `env`, are kept. */
export function addEntry(text: string, fields: Record<string, unknown>, path: string): string {
  const { root, servers, entry } = locate(text, path);
  const eol = text.includes("\r\n") ? "\r\n" : "\n";
  const unit = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const write = (value: unknown, depth: number): string =>
    JSON.stringify(value, undefined, unit).replaceAll("\n", eol + unit.repeat(depth));
  // At the top of an object, where no comma has to be added to a line of the user's.
  const insert = (object: Node, depth: number, key: string, value: unknown): string => {
    const isBare = object.length === 2;
    const tail = object.children?.length ? "," : isBare ? eol + unit.repeat(depth - 1) : "";
    const at = object.offset + 1;
    return splice(text, at, at, `${eol}${unit.repeat(depth)}"${key}": ${write(value, depth)}${tail}`);
  };
  const whole = { ...fields, env: {} };
  if (!root)
    return `${text}${/[^\n]$/.test(text) ? eol : ""}${write({ [SERVERS]: { [NAME]: whole } }, 0)}${eol}`;
  if (!servers) return insert(root, 1, SERVERS, { [NAME]: whole });
  if (!entry) return insert(servers, 2, NAME, whole);
  if (entry.type !== "object")
    return splice(text, entry.offset, entry.offset + entry.length, write(whole, 2));
  for (const [key, value] of Object.entries(fields)) {
    const node = findNodeAtLocation(entry, [key]);
    const current: unknown = node && getNodeValue(node);
    // Options that the user put after ours stay too.
    const extra =
      Array.isArray(current) && current.includes("--acp") ? current.slice(current.indexOf("--acp") + 1) : [];
    const wanted: unknown = Array.isArray(value) ? [...value, ...extra] : value;
    if (JSON.stringify(current) === JSON.stringify(wanted)) continue;
    const edited = node
      ? splice(text, node.offset, node.offset + node.length, write(wanted, 3))
      : insert(entry, 3, key, wanted);
    return addEntry(edited, fields, path);
  }
  return text;
}

/** Takes our entry out, and with `tidy` also an `agent_servers` that holds nothing else. */
export function removeEntry(text: string, path: string, tidy: boolean): string {
  const { entry } = locate(text, path);
  if (!entry) return text;
  const edited = removeProperty(text, entry);
  const { servers } = locate(edited, path);
  if (!servers || !/^\{\s*\}$/.test(edited.slice(servers.offset, servers.offset + servers.length)))
    return edited;
  return tidy
    ? removeProperty(edited, servers)
    : splice(edited, servers.offset, servers.offset + servers.length, "{}");
}
