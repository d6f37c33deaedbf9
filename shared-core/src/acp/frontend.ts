export * from "../protocol/client/channel.ts";
