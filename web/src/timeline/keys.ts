/** What each key does. The help lists them from here. */

import { lastInput, eventTarget } from "../state/selection";
import { type Tab, tabsOf } from "../state/views";
import { switchTheme } from "../theme";
import type { Stage } from "./stage";

const ZOOM_STEP = 1.5;
const PAN_STEP = 0.15;
const SCROLL_STEP = 60;
/** A nudge moves a clock by this many pixels. */
const NUDGE_STEP = 5;

function zoom(stage: Stage, factor: number): void {
  const pointer = stage.pointer.value;
  stage.session.viewport.zoom(factor, pointer ? pointer.x / stage.width.value : 0.5);
}

/** Selects the next thread's row, or what that thread does when the selection is. */
async function moveRow({ session, layout, scroll }: Stage, by: number): Promise<void> {
  const rows = layout.value.rows.filter((row) => row.kind === "track");
  const [place, isRow] = [session.place, session.selection.value?.kind === "row"];
  const current = rows.findIndex(({ id }) => id === place?.track);
  const row = current < 0 ? rows.find(({ top }) => top >= scroll.value) : rows[current + by];
  if (!row) return;
  const probe = place && { track: row.id, time: (place.start + place.end) / 2, tolerance: 0 };
  if (probe && !isRow) await session.select({ kind: "span", probe });
  if (isRow || !session.selection.value) await session.select({ kind: "row", track: row.id });
  session.reveal(row.id);
}

/** Selects the span or instant of the same thread that ends next. */
async function moveAlong({ session }: Stage, backwards: boolean): Promise<void> {
  const [chosen, place] = [session.selection.value, session.place];
  if (!chosen || place?.track === undefined) return;
  const lane = chosen.kind === "span" ? chosen.span.lane : 2 ** 32 - 1;
  const isEvent = chosen.kind === "span" || chosen.kind === "instant";
  const key = isEvent
    ? [place.end, place.track, lane, place.start]
    : [Math.round(backwards ? place.end : place.start)];
  const scope = {
    states: session.filter.states.value,
    hide: session.allBut([place.track]),
    instants: true,
  };
  const found = await session.source.step({ ...scope, key: key.join("."), backwards });
  const target = found && eventTarget(found);
  if (target) await session.visit(target);
}

function onRow(action: (stage: Stage, track: number) => void) {
  return (stage: Stage) => {
    const track = stage.session.place?.track;
    if (track !== undefined) action(stage, track);
  };
}

const nudge = (by: number) =>
  onRow(({ session: { rows }, scale }, track) => {
    rows.nudge(track, rows.nudgeOf(track) + by * Math.max(1, NUDGE_STEP * scale.value.nsPerPixel));
  });

/** Measures the selection. With none, the next drag measures. */
export function measure({ session }: Stage): void {
  const { ruler, measuring, place } = session;
  if (place && place.end > place.start) ruler.value = { start: place.start, end: place.end };
  else measuring.value = !measuring.value;
}

/** Ends the topmost of what can be ended. */
function escape({ session }: Stage): void {
  if (session.measuring.value) session.measuring.value = false;
  else if (session.selection.value) void session.select(null);
  else if (session.highlight.lit.value) session.highlight.lit.value = null;
  else session.ruler.value = null;
}

function stepBack({ session }: Stage): void {
  const target = lastInput(session.selection.value);
  if (target) void session.visit(target);
}

function openTab({ session }: Stage, key: string): void {
  const tab: Tab | undefined = tabsOf(session)[Number(key) - 1];
  if (tab) session.views.tab.value = tab;
}

type Action = (stage: Stage, key: string, page: Document) => unknown;
/** A letter's case does not matter, unless both are bound. */
type Binding = [keys: string[], meaning: string, action: Action];

export const BINDINGS: Record<string, Binding[]> = {
  Moving: [
    [["w", "+", "="], "Zoom in", (stage) => zoom(stage, ZOOM_STEP)],
    [["s", "-"], "Zoom out", (stage) => zoom(stage, 1 / ZOOM_STEP)],
    [["a", "ArrowLeft"], "Earlier", ({ session }) => session.viewport.pan(-PAN_STEP)],
    [["d", "ArrowRight"], "Later", ({ session }) => session.viewport.pan(PAN_STEP)],
    [
      ["ArrowUp", "ArrowDown"],
      "Scroll",
      (stage, key) => stage.scrollBy(key === "ArrowUp" ? -SCROLL_STEP : SCROLL_STEP),
    ],
    [
      ["PageUp", "PageDown"],
      "Scroll a screen",
      (stage, key) =>
        stage.scrollBy((stage.height.value - SCROLL_STEP) * (key === "PageUp" ? -1 : 1)),
    ],
    [
      ["0", "Home"],
      "The whole run",
      ({ session }) => session.viewport.glide(session.viewport.whole),
    ],
    [["f"], "Zoom to the selection", ({ session }) => session.zoomToSelection()],
  ],
  Selecting: [
    [
      ["j", "k"],
      "The row below, or above",
      (stage, key) => stage.session.inTurn(() => moveRow(stage, key === "j" ? 1 : -1)),
    ],
    [
      [".", ","],
      "The next state in the row, or the last",
      (stage, key) => stage.session.inTurn(() => moveAlong(stage, key === ",")),
    ],
    [
      ["/"],
      "Search",
      (_, __, page) => page.querySelector<HTMLInputElement>(".toolbar input")?.select(),
    ],
    [
      ["n", "N"],
      "The next lit event, or the previous",
      ({ session }, key) => session.highlight.step(key === "N"),
    ],
    [["b"], "Back to a task’s last input", stepBack],
    [["m"], "Measure the selection, or the next drag", measure],
    [["Escape"], "Clear the selection, the lights, the ruler", escape],
  ],
  "The selected row": [
    [["p"], "Pin it to the top", onRow(({ session }, track) => session.rows.pin([`t${track}`]))],
    [["x"], "Hide it", onRow(({ session }, track) => session.rows.hide([track]))],
    [["["], "Nudge its clock back", nudge(-1)],
    [["]"], "Nudge its clock forward", nudge(1)],
  ],
  "The page": [
    [["1", "2", "3", "4", "5", "6", "7", "8", "9"], "A panel", openTab],
    [["t"], "Light or dark", switchTheme],
    [["?"], "This help", ({ session }) => (session.views.help.value = true)],
  ],
};

/** Leaves typing, dialogs, and the browser's own shortcuts alone. */
export function onKey(stage: Stage, event: KeyboardEvent): void {
  const target = event.target as Element;
  const isTaken =
    event.defaultPrevented || target.closest("select, dialog, input:not([type=checkbox])");
  if (isTaken || event.metaKey || event.ctrlKey !== event.altKey) return;
  for (const key of [event.key, event.key.toLowerCase()]) {
    const binding = Object.values(BINDINGS)
      .flat()
      .find(([keys]) => keys.includes(key));
    if (!binding) continue;
    event.preventDefault();
    return void binding[2](stage, key, target.ownerDocument);
  }
}
