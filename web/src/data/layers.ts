/** A mix of states, as the layers of a stacked chart. */

import { sum } from "d3-array";
import type { Theme } from "../theme";
import type { Catalog, State } from "./catalog";
import type { Mix } from "./replies";

/** What a thread does in no state. It may as well be waiting, if the source records no waits. */
export const outsideStates = ({ overview }: Catalog) =>
  overview.tellsWaits ? "Running, in no recorded state" : "In no recorded state";
export const IDLE = "A worker with nothing to run";

export interface Layer {
  name: string;
  fill: string;
  /** `null` for what is no one state. */
  state: State | null;
  values: number[];
}

/** From the bottom up: tasks, other work, and then waiting, each by name. Empty ones are left out. */
export function layersOf(
  mix: Mix,
  catalog: Catalog,
  theme: Theme,
  hidden?: ReadonlySet<State>,
): Layer[] {
  const states = mix.states
    .map(([region, values]) => ({ ...catalog.state(region), state: catalog.state(region), values }))
    .filter(({ state }) => !hidden?.has(state))
    .sort((a, b) => +b.task - +a.task || (a.name < b.name ? -1 : 1));
  const layers = [
    ...states.filter(({ waits }) => !waits),
    { name: "Other states", fill: theme.other, state: null, values: mix.other },
    { name: outsideStates(catalog), fill: theme.running, state: null, values: mix.running },
    ...states.filter(({ waits }) => waits),
    { name: IDLE, fill: theme.idle, state: null, values: mix.idle },
  ];
  return layers.filter(({ values }) => sum(values) > 0);
}
