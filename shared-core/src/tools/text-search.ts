import { resolve } from "node:path";
import * as z from "zod";
import { countOf } from "../base/words.ts";
import { sizeOf } from "../workspace/file-store.ts";
import { MOST_COLLECTED, searchText, type TextMatch } from "../workspace/search-text.ts";
import { shortenLine } from "../workspace/shorten-line.ts";
import { assertFolder, locate, type FileAccess } from "./file-access.ts";
import { defineTool, type Tool } from "./tool.ts";

const MOST_SHOWN = 100;
const SHOWN_LENGTH = 300;
/** Without its header the gate cannot tell a line of a private key from any other base64. */
const KEY_LINE = /^[\s"'`]*(?=\S*[a-z])(?=\S*[A-Z])(?=\S*\d)[A-Za-z\d+/]{64,76}(\\n)?\W*$/;

export function createTextSearch({ paths }: FileAccess): Tool {
  return defineTool({
    name: "text_search",
    description: "Search file contents. By default query is plain text in any case.",
    tag: "read",
    kind: "search",
    schema: z.object({
      query: z.string().min(1),
      regex: z.boolean().optional(),
      caseSensitive: z.boolean().optional(),
      path: z.string().optional(),
      glob: z.string().optional(),
    }),
    async prepare(input) {
      const path = locate(paths, input.path ?? ".");
      return {
        title: `Search for ${shortenLine(input.query, 80)}${path === paths.root ? "" : ` in ${paths.display(path)}`}`,
        effects: [{ kind: "read", path }],
        async run({ signal }) {
          const isFile = sizeOf(path) !== undefined;
          if (!isFile) await assertFolder(paths, path, signal);
          const matches = await searchText(paths, { ...input, path, isFile }, signal);
          const quotes = [
            ...new Set(matches.slice(0, MOST_SHOWN).map(({ name }) => resolve(paths.root, name))),
          ];
          if (matches.length > 0) return { content: formatMatches(matches), quotes };
          const meantRegex = !input.regex && /\||\\[bdsw.(]|\.[*+]|^\^/.test(input.query);
          if (meantRegex)
            return { content: "No matches. If the query is a regular expression, set regex to true." };
          // Small models search as they would on the web.
          const meantWords = /^\w+( \w+){2,}\??$/.test(input.query);
          return {
            content: `No matches.${meantWords ? " The query must occur as it is written: try one word." : ""}`,
          };
        },
      };
    },
  });
}

function formatMatches(matches: TextMatch[]): string {
  const lines = matches.slice(0, MOST_SHOWN).flatMap(({ name, line, column, text }, index) => {
    const shown =
      text.length < 200 && KEY_LINE.test(text) ? "[base64]" : shortenLine(text, SHOWN_LENGTH, column);
    return [...(name === matches[index - 1]?.name ? [] : [name]), `${line}\t${shown}`];
  });
  if (matches.length > MOST_SHOWN) {
    const files = countOf(new Set(matches.map((match) => match.name)).size, "file");
    const total = `${matches.length >= MOST_COLLECTED ? "at least " : ""}${matches.length}`;
    lines.push(`[${MOST_SHOWN} of ${total} matching lines in ${files}. Narrow the query, path or glob.]`);
  }
  return lines.join("\n");
}
