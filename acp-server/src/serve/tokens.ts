import { createHash, randomBytes } from "node:crypto";

/** A token is 256 random bits, so a plain hash is as strong as a slow one. */
export const hashToken = (token: string): string => createHash("sha256").update(token).digest("hex");

export const newToken = (): string => `stc_${randomBytes(32).toString("base64url")}`;
