/** Where the rows are, in pixels from the top of the first. */

import { bisector, max, sum } from "d3-array";
import type { Track } from "../data/replies";
import { clamp } from "../math";
import type { Item } from "./outline";

const HEADING_HEIGHT = 26;
/** Of a folded group, and of a counter. */
const CHART_HEIGHT = 44;
const LEAST_LANE = 17;
/** A lone lane may grow this high. Where states nest, lanes stay lower. */
const MOST_LANE = 76;
/** Above the lanes, where instants are marked. */
export const MARK_HEIGHT = 7;
export const PADDING = MARK_HEIGHT + 5;
/** Pinned rows stay in place while they take no more of the room than this. */
const MOST_STUCK = 0.6;

export type Row = Item & { top: number; height: number; stuck: boolean };
export type TrackRow = Row & { kind: "track" };
export type GroupRow = Row & { kind: "group" };
export type CounterRow = Row & { kind: "counter" };

const byBottom = bisector((row: Row) => row.top + row.height);
const byTop = bisector((row: Row) => row.top);

export function lanesOf(track: Track): number {
  return Math.max(1, track.lanes);
}

export class Layout {
  readonly laneHeight: number;
  readonly height: number;
  readonly rows: Row[];
  /** The rows that do not scroll, and their height. */
  readonly stuck: Row[];
  readonly stuckHeight: number;
  /** A track's own row, or that of the folded group that holds it. */
  readonly byTrack = new Map<number, TrackRow | GroupRow>();

  /** Lanes grow to fill `room` where there are few. */
  constructor(items: Item[], room: number) {
    const lanes = (item: Item) => (item.kind === "track" ? lanesOf(item.track) : 0);
    const fixed = (item: Item) =>
      item.kind === "track"
        ? PADDING
        : item.kind === "group" && !item.folded
          ? HEADING_HEIGHT
          : CHART_HEIGHT;
    const fitting = Math.floor((room - sum(items, fixed)) / Math.max(1, sum(items, lanes)));
    const most = Math.round(MOST_LANE / clamp(max(items, lanes) ?? 1, 1, 2.5));
    this.laneHeight = clamp(fitting, LEAST_LANE, most);
    let top = 0;
    this.rows = items.map((item) => {
      const row = {
        ...item,
        top,
        height: fixed(item) + lanes(item) * this.laneHeight,
        stuck: false,
      };
      if (row.kind === "track") this.byTrack.set(row.id, row);
      if (row.kind === "group" && row.folded) row.tracks.forEach((id) => this.byTrack.set(id, row));
      top += row.height;
      return row;
    });
    this.height = top;
    const pinned = this.rows.filter((row) => row.pinned);
    this.stuck = sum(pinned, (row) => row.height) <= room * MOST_STUCK ? pinned : [];
    this.stuck.forEach((row) => (row.stuck = true));
    this.stuckHeight = sum(this.stuck, (row) => row.height);
  }

  /** Those that scroll. */
  between(top: number, bottom: number): Row[] {
    const first = Math.max(this.stuck.length, byBottom.right(this.rows, top));
    return this.rows.slice(first, byTop.left(this.rows, bottom));
  }
}
