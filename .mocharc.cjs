// With a test file on the command line, run only that file.
const named = process.argv.some((argument) => /\.test\.tsx?$/.test(argument));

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
  // The longest files first, so that none is left to run alone.
  ...(named
    ? {}
    : {
        spec: ["extension-vscode", "acp-server", "shared-core"].map(
          (folder) => `${folder}/test/**/*.test.ts`,
        ),
      }),
};
