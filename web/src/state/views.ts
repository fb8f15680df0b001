import { signal } from "@preact/signals";
import type { Measure } from "../data/source";
import type { Session } from "./session";

export const TABS = {
  activities: "Activities",
  profile: "Profile",
  histogram: "Histogram",
  mountain: "Over time",
  tuning: "Tuning",
  flame: "Flame graph",
  matrix: "Messages",
  scatter: "Task scatter",
  graph: "Task graph",
  variables: "Variables",
  code: "Code",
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

export const LAYOUTS = { bands: "A band a place", rows: "A row an activity" };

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
  /** A trace that has nothing to show in it opens at its first. */
  readonly tab = signal<Tab>("activities");
  readonly layout = signal<keyof typeof LAYOUTS>("bands");
  /** The panels that are in windows of their own. */
  readonly popped = signal<ReadonlyMap<PanelName, Window>>(new Map());
  readonly help = signal(false);
  readonly histogram = signal<HistogramChoice>({ measure: "duration", bins: 50, linear: false });
  /** The name of the counter that is laid over the states. */
  readonly overlay = signal("");
  /** The row of the tuning session that is plotted. */
  readonly tuning = signal(0);
  /** Whether the matrix shows counts in place of bytes. */
  readonly counts = signal(false);
  /** Whether the flame graph shows call stacks in place of states. */
  readonly wallClock = signal(false);
  /** What has been chosen among the samples, with its name. Only a variable has an id. */
  readonly blamed = signal<{ name: string; id?: number } | null>(null);
  /** Whether only the samples on the critical path count. */
  readonly critical = signal(false);
}

/** Those that a trace has anything to show in. */
export function tabsOf({ catalog, profile, source }: Session): Tab[] {
  const { tasks, sampled, statisticsOnly, places, tunings } = catalog.overview;
  const [timed, matrix] = [!statisticsOnly, (profile.value?.messages ?? 0) > 0];
  const has = {
    activities: timed && places !== null && !source.part,
    profile: true,
    histogram: timed,
    mountain: timed,
    tuning: timed && tunings.length > 0,
    flame: timed,
    matrix: timed && matrix,
  };
  const blames = sampled && !source.part;
  const ofTasks = { scatter: timed && tasks > 0, graph: tasks > 0 };
  const all = Object.entries({ ...has, ...ofTasks, variables: blames, code: blames });
  return all.flatMap(([tab, isThere]) => (isThere ? (tab as Tab) : []));
}
