import { signal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import type { Progress } from "../data/replies";
import { useSession } from "../state/session";

const POLL_MS = 1000;

/** What the server last said of a run that it follows. */
export const progress = signal<Progress | null>(null);
const paused = signal(false);

/** Loads the page again when there is more of a running program, unless a part of it is being studied. */
export function Following() {
  const session = useSession();
  const { running = false, newer = false } = progress.value ?? {};
  const isHeld = paused.value || session.range.value !== null;
  useEffect(() => {
    const ask = session.source.progress;
    if (!ask || session.catalog.overview.complete || (progress.value && !running)) return undefined;
    const poll = () =>
      void ask().then(
        (it) => (progress.value = it),
        () => (progress.value = { running: false, newer: false }),
      );
    const timer = setInterval(poll, POLL_MS);
    poll();
    return () => clearInterval(timer);
  }, [running]);
  useEffect(() => {
    if (newer && !isHeld) location.reload();
  }, [newer, isHeld]);
  if (!running && !newer) return null;
  return (
    <p class="notice" role="status">
      <span>
        {running ? "This run is still going" : "This run has ended"}
        {isHeld
          ? ", and the page waits while it is paused or zoomed."
          : ", and the page follows it."}
      </span>
      {newer && isHeld && <button onClick={() => location.reload()}>Show the latest</button>}
      <button aria-pressed={paused.value} onClick={() => (paused.value = !paused.value)}>
        Pause
      </button>
    </p>
  );
}
