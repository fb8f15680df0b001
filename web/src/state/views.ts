import { signal } from "@preact/signals";
import type { Measure } from "../data/source";
import type { Session } from "./session";

export const TABS = {
  profile: "Profile",
  histogram: "Histogram",
  mountain: "Over time",
  flame: "Flame graph",
  matrix: "Messages",
  scatter: "Task scatter",
  graph: "Task graph",
};
export type Tab = keyof typeof TABS;
export const PANELS = {
  ...TABS,
  timeline: "Timeline",
  findings: "Findings",
  legend: "Legend",
  details: "Details",
};
export type PanelName = keyof typeof PANELS;

export interface HistogramChoice {
  measure: Measure;
  /** Without one, all that are shown. */
  state?: string;
  bins: number;
  linear: boolean;
  /** The values that it is zoomed to. */
  low?: number;
  high?: number;
}

/** Which panels are open, and what each is set to. */
export class Views {
  readonly tab = signal<Tab>("profile");
  /** The panels that are in windows of their own. */
  readonly popped = signal<ReadonlyMap<PanelName, Window>>(new Map());
  readonly help = signal(false);
  readonly histogram = signal<HistogramChoice>({ measure: "duration", bins: 50, linear: false });
  /** The name of the counter that is laid over the states. */
  readonly overlay = signal("");
  /** Whether the matrix shows counts in place of bytes. */
  readonly counts = signal(false);
}

/** Those that a trace has anything to show in. */
export function tabsOf({ catalog, profile }: Session): Tab[] {
  const { tasks, statisticsOnly } = catalog.overview;
  const [timed, matrix] = [!statisticsOnly, (profile.value?.messages ?? 0) > 0];
  const has = {
    profile: true,
    histogram: timed,
    mountain: timed,
    flame: timed,
    matrix: timed && matrix,
  };
  const all = Object.entries({ ...has, scatter: timed && tasks > 0, graph: tasks > 0 });
  return all.flatMap(([tab, isThere]) => (isThere ? (tab as Tab) : []));
}
