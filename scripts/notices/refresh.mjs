// Rewrites `prebuilt.txt` from the sources of ripgrep and the grammars in `dist`: `npm run notices`. Needs cargo.
import { rgPath } from "@vscode/ripgrep";
import { execaSync } from "execa";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { findLicenceFiles, formatNotices, PREBUILT, readPackage, readTexts, stateMit } from "./notices.mjs";
import { listGrammars } from "./write-for-dist.mjs";

/** The crates inside Rust's standard library, which no manifest of ripgrep names. */
const IN_STD = ["addr2line", "adler2", "gimli", "hashbrown", "miniz_oxide", "object", "rustc-demangle"];

const scratch = mkdtempSync(join(tmpdir(), "stemcode-notices-"));
const run = (program, ...args) => execaSync(program, args, { cwd: scratch }).stdout;

function readCrate({ name, version, license, authors, manifest_path }) {
  const files = findLicenceFiles(dirname(manifest_path));
  // Most offer a choice, of which MIT is the shortest.
  const isTop = (path) => dirname(path) === dirname(manifest_path);
  const choice = !license.includes("AND") && files.find((path) => isTop(path) && /MIT/.test(basename(path)));
  const text = readTexts(choice ? [choice, ...files.filter((path) => !isTop(path))] : files);
  if (!text && !license.includes("MIT")) throw new Error(`${name} has no licence file.`);
  return { title: `${name} ${version} (${license}), in ripgrep`, text: text || stateMit(authors.join(", ")) };
}

function readRipgrep() {
  const version = /[\d.]+/.exec(run(rgPath, "--version"))[0];
  run("cargo", "init", "--lib", "--name=notices", "--vcs=none");
  run("cargo", "add", `ripgrep@=${version}`, ...IN_STD, "--no-default-features");
  const listCrates = (...args) =>
    JSON.parse(run("cargo", "metadata", "--format-version=1", ...args)).packages;
  run("cargo", "vendor");
  const own = [
    `--manifest-path=${join(scratch, "vendor/ripgrep/Cargo.toml")}`,
    "--features=pcre2",
    "--locked",
  ];
  const linked = run(
    "cargo",
    "tree",
    ...own,
    "--target=all",
    "--edges=normal,no-proc-macro",
    "--prefix=none",
  );
  const crates = listCrates(...own).filter(({ name, version }) =>
    `\n${linked}`.includes(`\n${name} v${version}`),
  );
  const inStd = listCrates().filter(({ name }) => IN_STD.includes(name));
  // PCRE2's sources come without its licence file, but each begins with the terms.
  const pcre2 = dirname(crates.find(({ name }) => name === "pcre2-sys").manifest_path);
  const readTerms = (file) =>
    /^.*Copyright[^]*?SUCH DAMAGE\./m.exec(readFileSync(join(pcre2, "upstream", file), "utf8"))[0];
  return [
    ...crates.map(readCrate),
    ...inStd.map((crate) => ({ ...readCrate(crate), title: `${crate.name}, in Rust's standard library` })),
    { title: "PCRE2 (BSD-3-Clause), in ripgrep", text: readTerms("src/pcre2_compile.c") },
    { title: "sljit (BSD-2-Clause), in PCRE2", text: readTerms("deps/sljit/sljit_src/sljitLir.c") },
  ];
}

function readGrammars() {
  const { devDependencies: ranges } = JSON.parse(readFileSync(`${PREBUILT[1]}/package.json`, "utf8"));
  const names = ["web-tree-sitter", ...listGrammars()];
  const wanted = names.map((name) => `${name}@${ranges[name] ?? "latest"}`);
  run("npm", "install", "--prefix=.", "--ignore-scripts", "--legacy-peer-deps", ...wanted);
  // Without the version: the binaries' package does not say which it built.
  return names.map((name) => ({ ...readPackage(join(scratch, "node_modules", name)), title: name }));
}

try {
  const notices = [
    ...PREBUILT.map(readPackage),
    ...readRipgrep(),
    { title: "Rust's standard library (MIT), in ripgrep", text: stateMit("The Rust Project Contributors") },
    { title: "musl (MIT), in ripgrep and tree-sitter", text: stateMit("Rich Felker, et al.") },
    { title: "Emscripten (MIT), in tree-sitter", text: stateMit("Emscripten authors") },
    ...readGrammars(),
  ];
  writeFileSync(new URL("prebuilt.txt", import.meta.url), formatNotices(notices));
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
