// Small releases on a loopback server, and the installers as a user runs them.
import { execa } from "execa";
import * as fs from "node:fs";
import { basename, join } from "node:path";
import { addScripts, compress, PLATFORMS } from "../../../scripts/package/archive.mjs";
import { finishRelease } from "../../../scripts/package/finish-release.mjs";
import { locateWindowsPowerShell } from "../../../shared-core/src/system/windows.ts";
import { need } from "../support/programs.ts";
import { startSite } from "../support/site.ts";
import { createWorld, REPOSITORY, type World } from "../support/world.ts";

export const WINDOWS = process.platform === "win32";

/** Serves a folder behind a redirect, as GitHub does. Of a file named in `cut`, only half is sent. */
export async function serveRelease(folder: string) {
  const cut = new Set<string>();
  const send = (request, response) => {
    const name = basename(request.url);
    if (!request.url.startsWith("/files/"))
      return response.writeHead(302, { location: `/files/${name}` }).end();
    if (!fs.existsSync(join(folder, name))) return response.writeHead(404).end();
    const bytes = fs.readFileSync(join(folder, name));
    response.writeHead(200, { "content-length": bytes.length });
    if (cut.has(name)) response.write(bytes.subarray(0, bytes.length >> 1), () => response.destroy());
    else response.end(bytes);
  };
  const site = await startSite(new Proxy({}, { get: () => send }));
  return { url: `${site.url}/latest`, cut, requests: site.requests };
}

/**
 * Replaces the release in `folder`, and returns its archive. The launcher, the installers and the format are the real
 * ones. The program only prints its version and arguments, unless it is `real`.
 */
export async function publish(
  folder: string,
  version: string,
  { zip = WINDOWS, real = false, broken = false } = {},
) {
  const platform = zip ? "win-x64" : PLATFORMS[`${process.platform}-${process.arch}`];
  const stage = join(fs.mkdtempSync(`${folder}-`), `stemcode-${version}-${platform}`);
  addScripts(stage, zip);
  for (const name of ["dist", "runtime/bin"]) fs.mkdirSync(join(stage, name), { recursive: true });
  const program = `console.log(process.argv[2] === "--version" ? "${version}" : JSON.stringify(process.argv.slice(2)))`;
  fs.writeFileSync(join(stage, "dist/stemcode.js"), broken ? "process.exit(1)" : program);
  const filter = (path: string) => !/^(bin|grammars|desktop|chat-view)$/.test(basename(path));
  if (real) fs.cpSync(join(REPOSITORY, "dist"), join(stage, "dist"), { recursive: true, filter });
  const node = join(stage, "runtime", zip ? "node.exe" : "bin/node");
  if (WINDOWS) fs.cpSync(process.execPath, node);
  else fs.writeFileSync(node, `#!/bin/sh\nexec "${process.execPath}" "$@"\n`, { mode: 0o755 });
  fs.rmSync(folder, { recursive: true, force: true });
  fs.mkdirSync(folder);
  const archive = await compress(stage, folder, zip);
  finishRelease(folder);
  return archive;
}

/** An installer from the release in `folder`. With `powershell`, it is install.ps1 on that program. */
export function createInstaller(world: World, folder: string, powershell?: string) {
  const prefix = join(world.userHome, "Zoë's [tools] & more");
  const launcher = powershell
    ? join(prefix, "bin/stemcode.cmd")
    : join(world.userHome, ".local/bin/stemcode");
  const env = { ...world.env, POWERSHELL_TELEMETRY_OPTOUT: "1", POWERSHELL_UPDATECHECK: "Off" };
  const options = { cwd: world.root, env, extendEnv: WINDOWS, reject: false };
  const script = ["-NoProfile", "-ExecutionPolicy", "Bypass", "-File", join(folder, "install.ps1")];
  return {
    prefix,
    launcher,
    run: (...args: string[]) =>
      powershell
        ? execa(powershell, [...script, "-NoPath", "-Prefix", prefix, ...args], options)
        : execa("/bin/sh", [join(folder, "install.sh"), "--prefix", prefix, ...args], options),
    listVersions: () => fs.readdirSync(join(prefix, "versions")).sort(),
    /** What the launcher prints. Away from Windows a .cmd file cannot run, so what it names is run instead. */
    async launch(...args: string[]) {
      if (!powershell || WINDOWS) return (await execa(launcher, args, options)).stdout;
      const [node, main] = [...fs.readFileSync(launcher, "utf8").matchAll(/"%dp0%(.+?)"/g)].map(([, path]) =>
        join(prefix, "bin", path.replaceAll("\\", "/")),
      );
      return (await execa(node, [main, ...args], options)).stdout;
    },
  };
}

/** A world with a release of `version` on a server. With `zip` it is for install.ps1. */
export async function setUp(context: Mocha.Context, zip: boolean, version = "1.0.0", options = {}) {
  if (!zip) need(context, "curl", "apt-get install curl");
  const findPowerShell = () =>
    WINDOWS
      ? locateWindowsPowerShell()
      : need(context, "pwsh", "micromamba create -n pwsh -c conda-forge powershell");
  const powershell = zip ? findPowerShell() : undefined;
  const world = await createWorld();
  const folder = join(world.base, "release");
  const release = (version: string, options = {}) => publish(folder, version, { zip, ...options });
  const archive = await release(version, options);
  const site = await serveRelease(folder);
  return { world, folder, release, archive, site, installer: createInstaller(world, folder, powershell) };
}

export function corrupt(archive: string) {
  const bytes = fs.readFileSync(archive);
  fs.writeFileSync(archive, bytes.subarray(0, bytes.length >> 1));
}
