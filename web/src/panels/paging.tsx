import { useSignal } from "@preact/signals";
import { count } from "../format";

const PAGE = 200;

/** The first rows of a list that may be very long, and the button that adds more. */
export function usePaging<T>(all: T[]) {
  const limit = useSignal(PAGE);
  const more = all.length > limit.value && (
    <button class="jump more" onClick={() => (limit.value *= 4)}>
      Show more ({count(all.length - limit.value)} left)
    </button>
  );
  return { rows: all.slice(0, limit.value), more };
}
