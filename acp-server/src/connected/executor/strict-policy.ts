import type { Configuration } from "@stemcode/core/settings";
import { createPolicy, type Grants, type Policy, type Services } from "@stemcode/core/executor";

const CURE = "A server's calls are approved in a terminal or an editor, or with `stemcode attach`.";

function askAboutEverything(configuration: Configuration): Configuration {
  const { Application } = configuration.settings;
  const { rules, network } = Application.Permissions;
  const Permissions = {
    ...Application.Permissions,
    auto_approve_all_tools: false,
    // The catch-all rule below does not apply to a command's network access.
    network: network === "Deny" ? network : ("Ask" as const),
    rules: [
      { mode: "Ask" as const, tools: [], patterns: [] },
      ...rules.filter(({ mode }) => mode !== "Allow"),
    ],
  };
  return {
    ...configuration,
    settings: { ...configuration.settings, Application: { ...Application, Permissions } },
  };
}

/** The policy for a server's calls: the user's denials hold, and all else asks until it gets an "always". */
export function createStrictPolicy({
  paths,
  configuration,
  policy,
}: Pick<Services, "paths" | "configuration" | "policy">): Pick<Policy, "judge"> & Grants {
  const options = { paths, configuration: () => askAboutEverything(configuration()) };
  const strict = createPolicy(options);
  const withoutGrants = createPolicy(options);
  return {
    listGrants: () => strict.listGrants(),
    reset: () => void strict.reset(),
    judge(given) {
      const call = { ...given, preapproved: false };
      const usual = policy.judge(call);
      if (usual.mode === "deny") return usual;
      // No rule applies to a line that runs no program, such as `A=1`.
      if (withoutGrants.judge(call).mode === "allow")
        return { mode: "ask", reason: "This needs approval.", cure: "", needsPerson: true };
      // An "always" for `npm run clean` or `python -c` does not cover a later version that deletes files.
      if (call.effects.some((effect) => effect.kind === "command" && effect.plan.mayDestroy)) {
        const first = withoutGrants.judge(call);
        if (first.mode === "ask")
          return {
            ...first,
            reason: `The code that this runs can destroy files. ${first.reason}`,
            cure: CURE,
            always: undefined,
          };
      }
      const verdict = strict.judge(call);
      if (verdict.mode !== "ask") return verdict;
      const { always } = verdict;
      const grant = async () => {
        await always?.grant();
        // The sandbox hides a secret file until the user's own policy has opened it.
        if (usual.mode === "ask") await usual.always?.grant();
      };
      return {
        ...verdict,
        cure: CURE,
        always: always && { label: always.label, grant },
      };
    },
  };
}
