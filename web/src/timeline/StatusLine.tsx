import type { ComponentChildren } from "preact";
import type { Point } from "../data/replies";
import { filterPhrase, litPhrase } from "../details/wording";
import { count, duration, moment, plural } from "../format";
import type { Stage } from "./stage";

/** All that makes the picture differ from the plain trace, each with a way to undo it. */
export function StatusLine({ stage }: { stage: Stage }) {
  const { highlight, ruler, filter, rows, arrows, catalog, diagnosis } = stage.session;
  const [lit, measured, narrowed] = [highlight.lit.value, ruler.value, filter.narrowed.value];
  const [states, hidden, nudged] = [
    filter.hidden.value.size,
    rows.hidden.value.size,
    rows.nudges.value.size,
  ];
  const found = highlight.search.value && highlight.listing.current;
  const time = ({ track, time }: Point) => time + rows.nudgeOf(track);
  const backwards = () =>
    arrows.arrows.value.filter(({ link: { from, to } }) => from && to && time(to) < time(from))
      .length;
  const chip = (name: string, text: ComponentChildren, undo: () => void) => (
    <li aria-label={name}>
      <span class="cut">{text}</span>
      <button aria-label={`Clear ${name.toLowerCase()}`} onClick={undo}>
        ×
      </button>
    </li>
  );
  return (
    <ul class="status-line" aria-label="In effect">
      {lit &&
        chip(
          "Lights",
          `${found ? count(found.count) : "…"} lit: ${litPhrase(catalog, lit)}`,
          () => (highlight.lit.value = null),
        )}
      {diagnosis.chosen.value &&
        chip("Chain", "A finding’s chain of causes", () => (diagnosis.chosen.value = null))}
      {measured &&
        chip(
          "Ruler",
          `Measured ${duration(measured.end - measured.start)}, from ${moment(measured.start)}`,
          () => (ruler.value = null),
        )}
      {states > 0 &&
        chip(
          "Hidden states",
          `${plural(states, "state")} hidden`,
          () => (filter.hidden.value = new Set()),
        )}
      {narrowed &&
        chip(
          "Message filter",
          `Only messages ${filterPhrase(catalog, narrowed)}`,
          () => (filter.messages.value = {}),
        )}
      {hidden > 0 &&
        chip(
          "Hidden rows",
          `${plural(hidden, "row")} hidden`,
          () => (rows.hidden.value = new Set()),
        )}
      {nudged > 0 &&
        chip(
          "Nudges",
          `${plural(nudged, "clock")} nudged; ${plural(backwards(), "arrow")} backwards in view`,
          () => (rows.nudges.value = new Map()),
        )}
      {rows.foldsAlike.value &&
        rows.alike.value?.groups.length === 0 &&
        chip("Folding", "No three processes are alike", () => (rows.foldsAlike.value = false))}
    </ul>
  );
}
