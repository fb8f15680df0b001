/** Where the rows are, in pixels from the top of the first. */

import { bisector, max, sum } from "d3-array";
import type { Catalog } from "../data/catalog";
import type { Track } from "../data/replies";
import { clamp } from "../math";

const HEADING_HEIGHT = 26;
const LEAST_LANE = 17;
/** A lone lane may grow this high. Where states nest, lanes stay lower. */
const MOST_LANE = 76;
/** Above the lanes, where instants are marked. */
export const MARK_HEIGHT = 7;
export const PADDING = MARK_HEIGHT + 5;

interface Band {
  process: number;
  top: number;
  height: number;
}

/** A process with several threads has a heading. One with a single thread is just that row. */
export type HeadingRow = Band & { kind: "heading" };
export type TrackRow = Band & { kind: "track"; id: number; track: Track; alone: boolean };
export type Row = HeadingRow | TrackRow;

const byBottom = bisector((row: Row) => row.top + row.height);
const byTop = bisector((row: Row) => row.top);

export function lanesOf(track: Track): number {
  return Math.max(1, track.lanes);
}

export class Layout {
  readonly laneHeight: number;
  readonly height: number;
  readonly rows: Row[] = [];
  readonly byTrack = new Map<number, TrackRow>();

  /** Lanes grow to fill `room` where there are few. */
  constructor({ overview: { tracks }, threads }: Catalog, room: number) {
    const headings = threads.filter((ids) => ids.length !== 1).length;
    const spare = room - headings * HEADING_HEIGHT - tracks.length * PADDING;
    const fitting = Math.floor(spare / Math.max(1, sum(tracks, lanesOf)));
    const most = Math.round(MOST_LANE / Math.min(2.5, max(tracks, lanesOf) ?? 1));
    this.laneHeight = clamp(fitting, LEAST_LANE, most);
    let top = 0;
    const add = (row: Row) => {
      this.rows.push(row);
      if (row.kind === "track") this.byTrack.set(row.id, row);
      top += row.height;
    };
    threads.forEach((ids, process) => {
      const alone = ids.length === 1;
      if (!alone) add({ kind: "heading", process, top, height: HEADING_HEIGHT });
      for (const id of ids) {
        const track = tracks[id];
        if (!track) continue;
        const height = lanesOf(track) * this.laneHeight + PADDING;
        add({ kind: "track", process, top, height, id, track, alone });
      }
    });
    this.height = top;
  }

  between(top: number, bottom: number): Row[] {
    return this.rows.slice(byBottom.right(this.rows, top), byTop.left(this.rows, bottom));
  }

  laneTop(row: Row, lane: number): number {
    return row.top + MARK_HEIGHT + lane * this.laneHeight;
  }

  /** Negative above the first lane. */
  laneAt(row: Row, y: number): number {
    return Math.floor((y - this.laneTop(row, 0)) / this.laneHeight);
  }
}
