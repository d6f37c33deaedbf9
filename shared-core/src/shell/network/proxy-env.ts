// The variables that send a command's programs to the proxy.

/** The session's own servers are reached directly, so that a project's tests see no proxy between them. */
const DIRECT = "localhost,127.0.0.1,::1,0.0.0.0";

/** The package managers' own variables override a proxy in their settings files, which is out of reach. */
const PROXY_VARIABLES = `http_proxy https_proxy all_proxy HTTP_PROXY HTTPS_PROXY ALL_PROXY npm_config_proxy
  npm_config_https_proxy YARN_HTTP_PROXY YARN_HTTPS_PROXY PIP_PROXY CARGO_HTTP_PROXY`.split(/\s+/);

/** Package managers have to wait while the user is asked, and npm alone would pause a minute between its tries. */
const PATIENCE = {
  PIP_DEFAULT_TIMEOUT: "600",
  UV_HTTP_TIMEOUT: "600",
  UV_HTTP_CONNECT_TIMEOUT: "600",
  CARGO_HTTP_TIMEOUT: "600",
  npm_config_fetch_timeout: "600000",
  npm_config_fetch_retry_mintimeout: "200",
  npm_config_fetch_retry_maxtimeout: "1000",
};

/** Java reads no proxy variable. `JAVA_TOOL_OPTIONS` would reach every program, but makes each print a line. */
function listJavaOptions({ hostname, port, username, password }: URL): string {
  const settings = { Host: hostname, Port: port, ...(username && { User: username, Password: password }) };
  return [
    ...["http", "https"].flatMap((scheme) =>
      Object.entries(settings).map(([name, value]) => `-D${scheme}.proxy${name}=${value}`),
    ),
    // Java otherwise sends no password for a tunnel.
    ...(username ? ["-Djdk.http.auth.tunneling.disabledSchemes="] : []),
    // From 3.9 on, Maven ignores the properties above without this.
    "-Daether.connector.http.useSystemProperties=true",
  ].join(" ");
}

/** What to add to a command's environment. */
export function proxyEnv(proxy: URL, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const java = listJavaOptions(proxy);
  return Object.fromEntries([
    ...Object.entries(PATIENCE).filter(([name]) => !env[name]),
    ...PROXY_VARIABLES.map((name) => [name, proxy.href.replace(/\/$/, "")]),
    ...["no_proxy", "NO_PROXY", "npm_config_noproxy"].map((name) => [name, DIRECT]),
    ...["MAVEN_OPTS", "GRADLE_OPTS", "SBT_OPTS"].map((name) => [name, `${env[name] ?? ""} ${java}`.trim()]),
  ]);
}
