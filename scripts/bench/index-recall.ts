// Recall at 5, with commit subjects as questions and the files that they changed as answers.
// Usage: npm run bench -- index-recall REPOSITORY [QUESTIONS]
// It works on a clone, and asks each question of the tree as it was before that commit. The row for embeddings
// needs `/index embeddings on` to have run. It exits with 1 if the index is under 1.25 times plain BM25.
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { hasEmbeddings } from "../../shared-core/src/code/index/embedding-files.ts";
import { findHome } from "../../shared-core/src/system/home.ts";
import { createBm25, rankByRipgrep } from "./index/baselines.ts";
import { openIndex } from "./index/open-index.ts";
import { git, isSource, listQuestions } from "./index/questions.ts";

const [repository, count = "100"] = process.argv.slice(2);
if (!repository) {
  console.error("Usage: npm run bench -- index-recall REPOSITORY [QUESTIONS]");
  process.exit(2);
}

const root = realpathSync(mkdtempSync(join(tmpdir(), "stemcode-bench-")));
git(root, "clone", "-q", resolve(repository), ".");
const index = openIndex(root);
try {
  const questions = listQuestions(root, Number(count));
  console.log(`${questions.length} questions up to ${git(root, "rev-parse", "--short", "HEAD").trim()}`);
  const bm25 = createBm25(root);
  const search = async (query: string, embeddings: boolean) => {
    await index.ask({ action: "update" }, embeddings);
    return (await index.ask({ action: "search", query, limit: 5 }, embeddings)).files.map(({ name }) => name);
  };
  const methods: Record<string, (question: string) => Promise<string[]>> = {
    ripgrep: async (question) => rankByRipgrep(root, question),
    "plain BM25": (question) => bm25(question, () => true),
    "BM25 over source files only": (question) => bm25(question, isSource),
    index: (question) => search(question, false),
    ...(hasEmbeddings(findHome(process.env)) && {
      "index with embeddings": (question) => search(question, true),
    }),
  };
  const recall = Object.fromEntries(Object.keys(methods).map((name) => [name, { source: 0, all: 0 }]));
  for (const { parent, text, answers, changed } of questions) {
    git(root, "checkout", "-q", parent);
    for (const [name, method] of Object.entries(methods)) {
      const top = (await method(text)).slice(0, 5);
      const share = (wanted: string[]) => wanted.filter((file) => top.includes(file)).length / wanted.length;
      recall[name].source += share(answers) / questions.length;
      recall[name].all += share(changed) / questions.length;
    }
  }
  const plain = recall["plain BM25"];
  const cell = (value: number, base: number) =>
    `${value.toFixed(3)} (${(value / base).toFixed(2)}x)`.padEnd(18);
  console.log(`${"Answers:".padEnd(30)}${"source files".padEnd(18)}with their tests`);
  for (const [name, { source, all }] of Object.entries(recall))
    console.log(`${name.padEnd(30)}${cell(source, plain.source)}${cell(all, plain.all)}`);
  if (recall.index.source < 1.25 * plain.source) process.exitCode = 1;
} finally {
  await index.close();
  rmSync(root, { recursive: true, force: true });
}
