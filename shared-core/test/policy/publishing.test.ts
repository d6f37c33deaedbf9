import assert from "node:assert/strict";
import { needSandbox } from "../../../acp-server/test/support/programs.ts";
import { BUILD, createFixture } from "../shell/fixture.ts";

const scripts = {
  test: "node --test",
  ship: "npm run out",
  preout: "git push --tags",
  out: "true",
  clean: "rimraf dist",
};
const files = {
  "package.json": JSON.stringify({ scripts }),
  Makefile: "test:\n\tpytest\nship: test upstream\nupstream:\n\t@twine upload dist/*\n",
  "ship.sh": "#!/bin/sh\nset -e\ncargo publish\n",
  "check.sh": "# then git push\necho now run git push\n",
  "app.js": "const list = []; list.push(1); bus.publish('x');\n",
  "../home/.gitconfig": "[alias]\n  up = push origin\n  sync = !git pull && git push\n  st = status\n",
};

async function listWith(fact: "publishes" | "mayDestroy", lines: string[]) {
  const engine = await createFixture({ files }).shell.load();
  const plans = await Promise.all(
    lines.map((line) => engine.plan({ line }, BUILD, new AbortController().signal)),
  );
  return plans.filter((plan) => plan[fact]).map(({ line }) => line);
}

describe("what a command does indirectly", () => {
  before(function () {
    needSandbox(this);
  });

  it("counts as a push or a publish in any spelling", async () => {
    const lines = `git push
      /usr/bin/git -C . -c a.b=c --no-pager push -f
      g\\it "push"
      env A=1 sh -c 'true && git push'
      echo main | xargs git push origin
      echo git push | sh
      verb=push; git $verb
      tool=git; $tool push
      git -c alias.x=push x
      git config alias.x push && git x
      git up
      git sync
      git subtree push --prefix a origin b
      git submodule foreach 'git push'
      git send-pack host:a
      npm pub
      npm --registry http://x publish
      pnpm -r publish
      yarn npm publish
      npx lerna@8 publish
      npx semantic-release
      npm run ship
      make ship
      ./ship.sh
      bash ship.sh
      python -m twine upload dist/*
      python3 -c "import subprocess; subprocess.run(['git', 'push'])"
      uv publish
      cargo +nightly publish
      mvn -q clean deploy
      ./gradlew :lib:publish
      dotnet nuget push a.nupkg
      docker buildx build --push .
      gh release create v1
      gem push a.gem`.split(/\n */);
    lines.push("cat > go.sh <<'EOF'\ngit push\nEOF\nsh go.sh");
    assert.deepEqual(await listWith("publishes", lines), lines);
  });

  it("is no push in ordinary work", async () => {
    const lines = `git stash push -m wip
      git commit -m 'Retry git push' && git st
      git commit -m push
      git checkout -b push
      npm test; npm install push; npm pack
      make test
      sh check.sh; node app.js
      node -e 'a = []; a.push(1)'
      ./gradlew publishToMavenLocal
      cargo build --release; cargo test publish
      echo 'run npm publish' > NOTES.md
      gh pr view 1`.split(/\n */);
    assert.deepEqual(await listWith("publishes", lines), []);
  });

  it("counts as destructive through a script or inline code", async () => {
    const lines = [
      "npm run clean",
      "npx rimraf src",
      `python3 -c "import shutil; shutil.rmtree('a')"`,
      `node -e "fs.rmSync('a')"`,
    ];
    assert.deepEqual(await listWith("mayDestroy", [...lines, "npm test", "node app.js"]), lines);
  });
});
