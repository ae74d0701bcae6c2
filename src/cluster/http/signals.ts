import { setMaxListeners } from "node:events";
import { keptIn } from "../../object/lazy.ts";

const made = new WeakMap<AbortSignal, WeakMap<AbortSignal, AbortSignal>>();

/**
 * A signal that aborts with either of these, and that any number of requests may listen to. They all get the same one,
 * since Node frees such a signal only in a full collection.
 */
export function following(first: AbortSignal, second = first): AbortSignal {
  const withFirst = keptIn(made, first, () => new WeakMap<AbortSignal, AbortSignal>());
  return keptIn(withFirst, second, () => {
    const signal = AbortSignal.any([first, second]);
    setMaxListeners(0, signal);
    return signal;
  });
}
