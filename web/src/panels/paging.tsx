import { useSignal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import { count } from "../format";

const FIRST = 12;

/** The first rows of a list that may be very long, and the button that adds more once it is seen. */
export function usePaging<T>(all: T[], first = FIRST) {
  const [limit, button] = [useSignal(first), useRef<HTMLButtonElement>(null)];
  const [grow, isCut] = [() => (limit.value *= 2), all.length > limit.value];
  useLayoutEffect(() => {
    const home = button.current?.ownerDocument.defaultView;
    if (!button.current || !home) return undefined;
    const observer = new home.IntersectionObserver(
      (seen) => seen.some((it) => it.isIntersecting) && grow(),
    );
    observer.observe(button.current);
    return () => observer.disconnect();
  }, [limit.value, isCut]);
  const more = isCut && (
    <button class="jump more" ref={button} onClick={grow}>
      Show more ({count(all.length - limit.value)} left)
    </button>
  );
  return { rows: all.slice(0, limit.value), more };
}
