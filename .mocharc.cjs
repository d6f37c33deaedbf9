// With a test file on the command line, run only that file.
const named = process.argv.some((argument) => /\.test\.tsx?$/.test(argument));

// The longest files first, so that none is left to run alone.
const ALL = ["extension-vscode", "acp-server", "shared-core"].map((folder) => `${folder}/test/**/*.test.ts`);

// For the edit loop: the core's logic and the binary's main paths, with no browser, terminal or server.
const QUICK = [
  "acp-server/test/{acp,formats,project}/*.test.ts",
  "acp-server/test/{command-line/one-shot,providers/wires,safety/redaction,tools/edits,undo/undo}.test.ts",
  "shared-core/test/{.,code,config,context,files,policy,protocol,providers,remote}/*.test.ts",
  "shared-core/test/workspace/journal/{commands,review}.test.ts",
];

module.exports = {
  "node-option": ["import=tsx"],
  require: ["acp-server/test/support/cleanup.ts"],
  // Three keep two cores busy while one waits. More would bring tests near their time limits.
  parallel: !named,
  jobs: 3,
  "fail-zero": true,
  // On CI every tool is installed, so a skipped test is a fault.
  "forbid-pending": process.env.STEMCODE_TEST_NO_SKIP === "1",
  timeout: 60_000,
  slow: 5_000,
  ...(named ? {} : { spec: process.env.npm_lifecycle_event === "test:quick" ? QUICK : ALL }),
};
