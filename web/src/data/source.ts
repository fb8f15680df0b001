import type { Range } from "../math";
import type * as Reply from "./replies";
import type { Arrow, Instant, Listed, Overview, Point, Relative, Span, Task } from "./replies";
import type { Tile } from "./tile";
import type { Column } from "./tiling";

export const MEASURES = ["duration", "size", "latency", "bandwidth"] as const;
export type Measure = (typeof MEASURES)[number];

/** Which events a statistic is about. docs/reference/routes.md says what each means. */
export interface Scope {
  start?: number;
  end?: number;
  hide?: string;
  states?: string;
  measure?: Measure;
  low?: number;
  high?: number;
  communicator?: number;
  tag?: string;
  least?: number;
  most?: number;
  from?: number;
  to?: number;
}

export type TileBlock = Column & { count: number; tracks: number[] };
export type Search = Scope & { instants?: boolean };
export type Part = Partial<Range>;
export type View = Range & { columns: number };

/** Narrows the code to a variable's samples, and the variables to a function's. */
export interface Focus {
  critical?: boolean;
  variable?: number | undefined;
  function?: string | undefined;
}

/** A place on the timeline, give or take `tolerance`. */
export interface Probe {
  track: number;
  time: number;
  tolerance: number;
}

/** Everything that the page can ask about a trace. */
export interface Source {
  /** What an exported page holds of its trace. */
  readonly part?: Range & { omitted: number[]; coarse: number | null };
  overview(): Promise<Overview>;
  /** Only a server follows a run that is still going. */
  readonly progress?: () => Promise<Reply.Progress>;
  profile(scope: Scope): Promise<Reply.Profile>;
  /** Column by column, each in the order of `tracks`. */
  tiles(block: TileBlock): Promise<Tile[]>;
  /** With a list of tracks, it may leave out those that have no end there. */
  arrows(range: Range, budget: number, tracks?: string): Promise<Arrow[]>;
  /** The span in that lane, or with no lane the deepest one. */
  span(probe: Probe, lane?: number): Promise<Span | null>;
  /** The span of the task's run that begins at a point. */
  run(task: string, start: Point): Promise<Span | null>;
  instant(probe: Probe): Promise<Instant | null>;
  /** Of many runs, it lists those around `at`. */
  task(id: string, at?: number): Promise<Task | null>;
  /** The tasks that a join awaited, the last to end first. */
  awaited(scope: string): Promise<Listed<Relative>>;
  bands(view: View & { tracks: string; communicator?: number }): Promise<Reply.Band[]>;
  counters(view: View & { counters: string }): Promise<Reply.Series[]>;
  /** In the order of the tracks. */
  functions(view: View & { tracks: string }): Promise<Reply.Functions[]>;
  mix(scope: Scope & { columns: number; groups?: string }): Promise<Reply.Mix[]>;
  alike(): Promise<Reply.Alike>;
  histogram(scope: Scope & { bins: number; linear: boolean }): Promise<Reply.Histogram>;
  events(search: Search): Promise<Reply.Listing>;
  step(search: Search & { key: string; backwards: boolean }): Promise<Reply.Event | null>;
  lights(
    search: Search & { left: number; right: number; columns: number; tracks?: string },
  ): Promise<Reply.Lights>;
  /** `null` from a page that was saved without them. */
  findings(part: Part): Promise<Reply.Findings | null>;
  /** The part's length with the region at 0, 1, 2… tenths of its time. */
  whatIf(change: Part & { region: string }): Promise<number[]>;
  /** `null` from an exported page. */
  blame(focus: Part & Focus): Promise<Reply.Blame | null>;
  flame(scope: Scope): Promise<Reply.Flame>;
  /** An exported page has only that of all it holds, and a profile's has `null`. */
  wallClock(scope: Scope): Promise<Reply.WallClock | null>;
  matrix(scope: Scope & { top: number; left: number; side: number }): Promise<Reply.Matrix>;
  scatter(scope: Scope & { columns: number; rows: number }): Promise<Reply.Scatter>;
  eligible(scope: Scope & { columns: number }): Promise<Reply.Eligible>;
  graph(scope: Scope): Promise<Reply.Graph>;
  /** Both give `null` from an exported page. */
  activities(view: View): Promise<Reply.Activities | null>;
  activity(id: string, at?: number): Promise<Reply.Activity | null>;
  text(place: { file: string; line: number }): Promise<Reply.Text>;
}

/** The source can no longer be reached. */
export class SourceLost extends Error {}
