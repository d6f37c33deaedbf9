// The schemas that the server's API uses. The OpenAPI file names its components after them.
export * from "../changes.ts";
export { contentBlock, id } from "../content.ts";
export * from "../executor.ts";
export * from "../frontend.ts";
export { adoption, handover, whereabouts } from "../handover.ts";
