import type { Range } from "../math";
import type { Arrow, Instant, Overview, Profile, Span, Tile } from "./replies";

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
  instant(probe: Probe): Promise<Instant | null>;
}

/** The source can no longer be reached. */
export class SourceLost extends Error {}
