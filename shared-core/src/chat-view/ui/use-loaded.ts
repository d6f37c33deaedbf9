import { type Inputs, useEffect, useState } from "preact/hooks";
import { messageOf } from "../../base/errors.ts";

/** What `load` gave for the latest `inputs`, or a text that says why there is nothing to show. */
export function useLoaded<T>(load: () => Promise<T>, inputs: Inputs): T | string {
  const [loaded, setLoaded] = useState<T | string>("Loading…");
  useEffect(() => {
    let wanted = true;
    void load()
      .catch(messageOf)
      .then((result) => wanted && setLoaded(result));
    return () => (wanted = false);
  }, inputs);
  return loaded;
}
