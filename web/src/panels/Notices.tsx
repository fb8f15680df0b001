import { useSignal } from "@preact/signals";
import { count, duration, plural } from "../format";
import { useSession } from "../state/session";
import { Following, progress } from "./Following";

const INCOMPLETE =
  "This trace is incomplete: a process ended without closing its recording, or the file was cut short. All that was saved is shown.";

const coarseNote = (least: number) =>
  `This page keeps a coarser picture of a large trace. Spans shorter than ${duration(least)} may be only a mix, arrows are thinned, and only the longest waits name their cause.`;

/** One sentence, the commonest kind first, or none. */
function byKind(verb: string, counts: [string, number][] = []): string[] {
  const sorted = [...counts].sort((a, b) => b[1] - a[1]);
  const kinds = sorted.map(([kind, number]) => `${kind} (${count(number)})`);
  return kinds.length > 0 ? [`${verb}: ${kinds.join(", ")}.`] : [];
}

/** What went wrong with the server, and what to know before trusting the trace. */
export function Notices() {
  const session = useSession();
  const dismissed = useSignal<string[]>([]);
  const { complete, droppedEvents, warnings, source, scopes, stuck } = session.catalog.overview;
  const coarse = session.source.part?.coarse ?? null;
  const notes = new Set([
    ...(coarse === null ? [] : [coarseNote(coarse)]),
    ...(complete || progress.value?.running ? [] : [INCOMPLETE]),
    ...(stuck.length > 0 ? [stuck.join(" ")] : []),
    ...(droppedEvents > 0 ? [`${plural(droppedEvents, "event")} could not be recorded.`] : []),
    ...(scopes.length > 0 ? ["A scope chose what was recorded, so events are missing."] : []),
    ...warnings,
    ...(session.profile.value?.warnings ?? []),
    ...byKind("Skipped", source?.skipped),
    ...byKind("Repaired", source?.repaired),
  ]);
  dismissed.value.forEach((note) => notes.delete(note));
  return (
    <div class="notices">
      <Following />
      {session.problem.value && (
        <p class="notice problem" role="alert">
          <span>{session.problem.value}</span>
          <button onClick={() => session.retry()}>Try again</button>
        </p>
      )}
      {[...notes].map((note) => (
        <p key={note} class="notice" role="status">
          <span>{note}</span>
          <button onClick={() => (dismissed.value = [...dismissed.value, note])}>Dismiss</button>
        </p>
      ))}
    </div>
  );
}
