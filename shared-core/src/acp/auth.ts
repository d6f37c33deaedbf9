import { type AuthMethod, RequestError } from "@agentclientprotocol/sdk";
import { createHash, timingSafeEqual } from "node:crypto";
import type { Auth } from "../protocol/agent/handlers.ts";

const ONBOARD: AuthMethod = {
  type: "terminal",
  id: "onboard",
  name: "Choose a model provider",
  args: ["--onboard"],
};

/** `offersOnboarding` is for a client that can run a terminal command, while no provider is set up. */
export function createAuth(token: string | undefined, offersOnboarding = false): Auth {
  const digest = (text: string) => createHash("sha256").update(text).digest();
  const methods: AuthMethod[] = [];
  if (token)
    methods.push({ id: "token", name: "Token", description: "The token that StemCode was started with" });
  if (offersOnboarding) methods.push(ONBOARD);
  let authenticated = !token;

  return {
    methods,
    authenticate({ methodId = "token", ...params }) {
      if (!methods.some(({ id }) => id === methodId)) {
        throw RequestError.invalidParams(undefined, `there is no authentication method "${methodId}"`);
      }
      const given = params.token ?? params._meta?.token;
      // JetBrains calls every advertised method, with no credentials.
      if (methodId !== "token" || (authenticated && given === undefined)) return;
      if (!timingSafeEqual(digest(given ?? ""), digest(token ?? "")))
        throw RequestError.authRequired(undefined, "the token is wrong or missing");
      authenticated = true;
    },
    check() {
      if (!authenticated)
        throw RequestError.authRequired(undefined, "call authenticate with the token first");
    },
  };
}
