name: JetBrains

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  plugin:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      # The verifier downloads several IDEs, which need the room.
      - run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet /opt/ghc
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 24
          package-manager-cache: false
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: 21
      - uses: gradle/actions/setup-gradle@v5
        with:
          gradle-version: "9.2.1"
          cache-disabled: ${{ github.ref_type == 'tag' }}
      - run: npm ci --ignore-scripts
      - run: gradle -p jetbrains-plugin test buildPlugin verifyPlugin
      - uses: actions/upload-artifact@v7
        with:
          name: stemcode-jetbrains
          path: jetbrains-plugin/build/distributions/*.zip
          if-no-files-found: error
