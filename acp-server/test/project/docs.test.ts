import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { marked } from "marked";
import { OPTIONS } from "../../src/arguments.ts";
import { REPOSITORY } from "../support/world.ts";

const list = (folder, ending: RegExp) =>
  readdirSync(join(REPOSITORY, folder), { recursive: folder !== ".", encoding: "utf8" })
    .filter((name) => ending.test(name))
    .map((name) => join(REPOSITORY, folder, name));
const read = (path) => readFileSync(path, "utf8");

function findTokens(page, ...types) {
  const found: any[] = [];
  void marked.walkTokens(marked.lexer(read(page)), (token) => {
    if (types.includes(token.type)) found.push(token);
  });
  return found;
}

/** As GitHub makes them. */
const listAnchors = (page) =>
  findTokens(page, "heading").map(({ text }) =>
    text
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

const listLinks = (page) =>
  findTokens(page, "link", "image")
    .filter(({ href }) => !/^[a-z]+:/.test(href))
    .map(({ href }) => {
      const [path, anchor] = href.split("#");
      return {
        name: `${relative(REPOSITORY, page)}: ${href}`,
        target: path ? resolve(dirname(page), path) : page,
        anchor,
      };
    });

describe("the docs", () => {
  const manual = list("docs", /\.md$/);
  const pages = [...list(".", /\.md$/), ...manual];

  it("link only to files and headings that exist", () => {
    const broken = pages
      .flatMap(listLinks)
      .filter(
        ({ target, anchor }) => !existsSync(target) || (anchor && !listAnchors(target).includes(anchor)),
      );
    assert.deepEqual(
      broken.map(({ name }) => name),
      [],
    );
  });

  it("are all listed in the README", () => {
    const listed = listLinks(join(REPOSITORY, "README.md")).map(({ target }) => target);
    assert.deepEqual(
      manual.filter((page) => !listed.includes(page)),
      [],
    );
  });

  it("name only scripts and source files that exist", () => {
    const { scripts } = JSON.parse(read(join(REPOSITORY, "package.json")));
    const text = pages.map(read).join("\n");
    const run = [...text.matchAll(/(?<!")npm run ([a-z][\w:-]*)(?![\w:*-])/g)].map(([, name]) => name);
    const files = text.match(
      /(?<=[` ])(scripts|shared-core|acp-server|extension-vscode)\/[\w./-]+\.[a-z]+/g,
    )!;
    const missing = [
      ...run.filter((name) => !(name in scripts)),
      ...files.filter((path) => !existsSync(join(REPOSITORY, path))),
    ];
    assert.deepEqual(
      missing.filter((name) => !name.includes("NAME")),
      [],
    );
  });

  it("describe every option of the command line", () => {
    const page = read(join(REPOSITORY, "docs/using/command-line.md"));
    assert.deepEqual(
      Object.keys(OPTIONS).filter((name) => !new RegExp(`^\\| .*--${name}[ \`]`, "m").test(page)),
      [],
    );
  });

  it("quote, for troubleshooting, messages that the code has", () => {
    const source = ["shared-core", "acp-server", "extension-vscode"]
      .flatMap((folder) => list(`${folder}/src`, /\.tsx?$/))
      .map(read)
      .join("");
    const quotes = read(join(REPOSITORY, "docs/using/troubleshooting.md")).match(/(?<=^\| ")[^"]+/gm)!;
    assert.deepEqual(
      quotes.filter((quote) => !source.includes(quote)),
      [],
    );
  });
});
