// esbuild plugins that shorten the agent's start.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";

/** With their static imports, these are what every turn needs. */
const START_UP = ["acp/agent.ts", "session/file-store.ts", "providers/open-model.ts"].map((path) =>
  resolve("shared-core/src", path),
);

/**
 * esbuild makes a chunk of each set of files that the same entry points reach, which would cut the start-up code into
 * some eighty. It stays in a few if all that the core loads on demand imports all of it.
 */
export const joinStartUp = {
  name: "join-start-up",
  setup(build) {
    const core = resolve("shared-core/src");
    build.onResolve({ filter: /^\.\.?\/.*\.ts$/ }, ({ kind, path, importer, resolveDir }) =>
      kind === "dynamic-import" && importer.startsWith(core)
        ? { path: resolve(resolveDir, path), suffix: "?joined" }
        : undefined,
    );
    build.onLoad({ filter: /\.ts$/ }, ({ path, suffix }) => {
      if (suffix !== "?joined") return undefined;
      const imports = START_UP.map((file) => `import ${JSON.stringify(file)};`);
      return { contents: `${imports.join("")}export * from ${JSON.stringify(path)};`, loader: "ts" };
    });
  },
};

/** Changes to libraries, by file: each is a pattern and what replaces it. */
const TRIMS = {
  // Node's first message on a channel loads all of `fetch`. Without channels, the SDK uses `setImmediate`.
  "@agentclientprotocol/sdk/dist/core/jsonrpc.js": [[/typeof MessageChannel !== "function"/, "true"]],
  "@agentclientprotocol/sdk/dist/v1/schema/zod.gen.js": [
    // An update would be tried against each of twenty kinds in turn.
    [/(?<=const zSessionUpdate = z\.)union\(/, 'discriminatedUnion("sessionUpdate", '],
    [/\.and\(z\.object\((\{\s*sessionUpdate: [^}]*\})\)\)/g, ".extend($1)"],
    // Every schema would be built at once. Each becomes a function that builds it on first use.
    [/\/\*\*[^]*?\*\//g, ""],
    [/(?<!const )\bz[A-Z]\w+/g, "$&()"],
    [/^export const (\w+) = /gm, "let $1Built; export const $1 = () => $1Built ??= "],
  ],
  "@agentclientprotocol/sdk/dist/v1/stable/bindings.js": [
    [/validate\.z\w+/g, "({ parse: (value) => $&().parse(value) })"],
  ],
  // These are unused, and expect the schemas as they were.
  "@agentclientprotocol/sdk/dist/v1/stable/acp.js": [[/^export .*guards\.gen\.js";/m, ""]],
  // Generating code for a schema pays only after thousands of values.
  "zod/v4/core/core.js": [[/__zod_globalConfig = \{\}/, "__zod_globalConfig = { jitless: true }"]],
  // Messages in sixty languages, which a namespace import keeps.
  "zod/v4/locales/index.js": [[/^export .* from "\.\/(?!en\.js).*$/gm, ""]],
};

export const trimLibraries = {
  name: "trim-libraries",
  setup(build) {
    for (const [file, changes] of Object.entries(TRIMS)) {
      const filter = new RegExp(`node_modules/${file}$`.replaceAll("/", "[\\\\/]"));
      build.onLoad({ filter }, ({ path }) => {
        let contents = readFileSync(path, "utf8");
        for (const [pattern, replacement] of changes) {
          if (contents.search(pattern) < 0)
            throw new Error(
              `${file} no longer has ${pattern}. Update TRIMS in scripts/start-up-plugins.mjs.`,
            );
          contents = contents.replace(pattern, replacement);
        }
        return { contents };
      });
    }
  },
};
