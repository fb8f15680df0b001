import type { Range } from "../math";
import type {
  Arrow,
  Instant,
  Listed,
  Overview,
  Point,
  Profile,
  Relative,
  Span,
  Task,
  Tile,
} from "./replies";

/** A place on the timeline, give or take `tolerance`. */
export interface Probe {
  track: number;
  time: number;
  tolerance: number;
}

/** Everything that the page can ask about a trace. */
export interface Source {
  overview(): Promise<Overview>;
  profile(): Promise<Profile>;
  /** One tile for each of `tracks`, in their order. */
  tiles(level: number, index: number, tracks: number[]): Promise<Tile[]>;
  arrows(range: Range, budget: number): Promise<Arrow[]>;
  /** The span in that lane, or with no lane the deepest one. */
  span(probe: Probe, lane?: number): Promise<Span | null>;
  /** The span of the task's run that begins at a point. */
  run(task: string, start: Point): Promise<Span | null>;
  instant(probe: Probe): Promise<Instant | null>;
  /** Of many runs, it lists those around `at`. */
  task(id: string, at?: number): Promise<Task | null>;
  /** The tasks that a join awaited, the last to end first. */
  awaited(scope: string): Promise<Listed<Relative>>;
}

/** The source can no longer be reached. */
export class SourceLost extends Error {}
