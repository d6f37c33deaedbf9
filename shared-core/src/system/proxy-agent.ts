// A file of its own, loaded on demand: `import()` of a bundled CommonJS package has no named exports.
export { HttpsProxyAgent } from "https-proxy-agent";
