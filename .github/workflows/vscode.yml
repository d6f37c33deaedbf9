name: VS Code

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # The suite that `npm test` runs in code-server, on the desktop builds.
  desktop:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 24
          cache: npm
      - run: npm ci --ignore-scripts
      - run: ${{ runner.os == 'Linux' && 'xvfb-run -a' || '' }} node scripts/vscode/test-desktop.mjs
