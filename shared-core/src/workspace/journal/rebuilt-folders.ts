// The only folders that undo leaves out: ignored ones that a tool makes again. A name alone proves nothing, since
// `build` or `env` may hold someone's only copy of something.
import { basename, dirname, join } from "node:path";
import { readSmallFile } from "../../system/look-up.ts";

/** Files that a tool writes at the top of a folder of its own. */
const MARKERS = new Set([
  "CACHEDIR.TAG", // Cargo, pytest, mypy, Ruff, tox, uv and others; see bford.info/cachedir
  "pyvenv.cfg",
  "conda-meta",
  ".package-lock.json", // npm
  ".modules.yaml", // pnpm
  ".yarn-integrity",
  ".yarn-state.yml",
  ".rustc_info.json",
  "CMakeCache.txt",
  "meson-private",
  ".ninja_log",
  "project.assets.json", // NuGet
  ".buildinfo", // Sphinx
  "lcov-report", // Istanbul
]);

/** Folders that are told by their parent, which only their tool makes. */
const TOOL_PATHS =
  /^(\.stemcode\/(cache|logs)|\.terraform\/providers|\.yarn\/(cache|unplugged)|bundle\/ruby)$/;

/** A folder's name, the manifest that must lie beside it and, for a common name, what that manifest must say. */
type Rule = [folder: RegExp, manifest: RegExp, says?: RegExp];

const NPM = /^package\.json$/;
const PYTHON = /^(pyproject\.toml|setup\.py|setup\.cfg|tox\.ini|noxfile\.py)$/;
const GRADLE = /^(build|settings)\.gradle(\.kts)?$/;

const RULES: Rule[] = [
  [/^node_modules$/, /^(package\.json|deno\.jsonc?)$/],
  [/^\.(next|nuxt|output|svelte-kit|astro|angular|docusaurus|turbo|nx|parcel-cache|vite|nyc_output)$/, NPM],
  [/^(\.pnpm-store|\.vscode-test|storybook-static|playwright-report)$/, NPM],
  [/^dist$/, NPM, /\bdist\b|"(vite|webpack|parcel|astro|tsup|@angular\/cli|@vue\/cli-service)"/],
  [/^build$/, NPM, /["\s/]build\/|"(react-scripts|@docusaurus\/core|@sveltejs\/kit)"/],
  [/^out$/, NPM, /["\s/]out\//],
  [/^dist$/, /^tsconfig.*\.json$/, /"outDir"\s*:\s*"(\.\/)?dist\b/],
  [/^build$/, /^tsconfig.*\.json$/, /"outDir"\s*:\s*"(\.\/)?build\b/],
  [/^lib$/, /^tsconfig.*\.json$/, /"outDir"\s*:\s*"(\.\/)?lib\b/],
  [/^out$/, /^tsconfig.*\.json$/, /"outDir"\s*:\s*"(\.\/)?out\b/],
  [/^(\.tox|\.nox|\.eggs|__pypackages__|htmlcov|.+\.egg-info)$/, PYTHON],
  [/^target$/, /^(Cargo\.toml|pom\.xml|build\.sbt|project\.clj|dbt_project\.yml)$/],
  [/^(build|\.gradle|\.kotlin|\.cxx)$/, GRADLE],
  [/^(bin|obj)$/, /\.(cs|fs|vb)proj$/],
  [/^\.vs$/, /\.slnx?$/],
  [/^vendor$/, /^(composer\.json|go\.mod)$/],
  [/^(_build|deps)$/, /^(mix\.exs|rebar\.config)$/],
  [/^(_build|_opam)$/, /^dune-project$/],
  [/^(build|\.dart_tool)$/, /^pubspec\.yaml$/],
  [/^\.build$/, /^Package\.swift$/],
  [/^Pods$/, /^Podfile$/],
  [/^DerivedData$/, /\.xcodeproj$/],
  [/^(dist-newstyle|\.stack-work)$/, /\.cabal$|^(cabal\.project|stack\.yaml)$/],
  [/^(\.?zig-cache|zig-out)$/, /^build\.zig$/],
  [/^elm-stuff$/, /^elm\.json$/],
  [/^\.godot$/, /^project\.godot$/],
  [/^(Library|Temp)$/, /^ProjectSettings$/], // Unity
  [/^(Intermediate|DerivedDataCache|Binaries)$/, /\.uproject$/],
  [/^_site$/, /^(_config\.yml|_quarto\.yml|\.?eleventy(\.config)?\.[cm]?js)$/],
  [/^site$/, /^mkdocs\.ya?ml$/],
];

/** Whether a tool would make this ignored folder again. `inside` names its entries, and `beside` its parent's. */
export function isRebuilt(folder: string, inside: string[], beside: string[]): boolean {
  // A repository's history is nothing that a build brings back.
  if (inside.includes(".git")) return false;
  if (inside.some((name) => MARKERS.has(name))) return true;
  const name = basename(folder);
  if (name === "__pycache__") return inside.every((entry) => /\.(pyc|pyo|nbi|nbc)(\.\d+)?$/.test(entry));
  if (TOOL_PATHS.test(`${basename(dirname(folder))}/${name}`)) return true;
  return RULES.some(
    ([names, manifest, says]) =>
      names.test(name) &&
      beside.some(
        (file) => manifest.test(file) && (says?.test(readSmallFile(join(dirname(folder), file))) ?? true),
      ),
  );
}
