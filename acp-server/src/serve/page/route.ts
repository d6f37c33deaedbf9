// The address is `#/WORKSPACE/KEY`. A fragment needs no route on the server, whatever path a proxy gives it.
import { orUndefined } from "@stemcode/core/base/fallible";
import { useEffect, useState } from "preact/hooks";

export interface Route {
  workspace?: string;
  key?: string;
}

export function linkTo({ workspace, key }: Route): string {
  return `#/${[workspace, key].flatMap((part) => (part ? encodeURIComponent(part) : [])).join("/")}`;
}

export function goTo(route: Route): void {
  location.hash = linkTo(route);
}

function readRoute(): Route {
  const [, workspace, key] = orUndefined(() => location.hash.split("/").map(decodeURIComponent)) ?? [];
  return { workspace: workspace || undefined, key: key || undefined };
}

export function useRoute(): Route {
  const [route, setRoute] = useState(readRoute);
  useEffect(() => {
    const follow = (): void => setRoute(readRoute());
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}
