/** A thread that runs tasks in a join is not waiting meanwhile, so the join is grey there. */

import { group } from "d3-array";
import { WORKING } from "../data/catalog";
import { TILE_PIXELS } from "../data/replies";
import { extent } from "../data/tiling";
import type { Range } from "../math";
import { cellPicture } from "./cell-picture";
import type { TrackRow } from "./layout";
import type { Scene } from "./scene";
import { type Bar, byEnd, type Strip } from "./strip";
import type { Pen } from "./svg-pen";

/** A stretch of a lane, and the share of it that spans fill. */
interface Filled extends Range {
  share?: number;
}

function* filledIn(scene: Scene, { lanes, pieces }: Strip, lane: number): Generator<Filled> {
  yield* lanes[lane] ?? [];
  for (const piece of pieces) {
    const [origin, width] = [extent(piece.column).start, 2 ** piece.column.level];
    const filled = cellPicture(scene, piece)?.filled.subarray(
      lane * TILE_PIXELS,
      (lane + 1) * TILE_PIXELS,
    );
    for (const [pixel, share] of filled?.entries() ?? []) {
      const start = Math.max(piece.start, origin + pixel * width);
      const end = Math.min(piece.end, origin + (pixel + 1) * width);
      if (share > 0 && start < end) yield { start, end, share };
    }
  }
}

/** Returns the bars of which any part is grey. */
export function fadeWaits(pen: Pen, scene: Scene, row: TrackRow, strip: Strip): Set<Bar> {
  const faded = new Set<Bar>();
  const holders = strip.bars.filter(
    ({ lane, region }) => lane + 1 < row.track.lanes && scene.catalog.state(region).waits,
  );
  const [scale, height] = [scene.scaleOf(row.id), scene.frame.layout.laneHeight - 1];
  pen.fillStyle = `${WORKING.fill}f4`;
  for (const [lane, waits] of group(holders, (bar) => bar.lane)) {
    for (const { start, end, share = 1 } of filledIn(scene, strip, lane + 1)) {
      for (let at = byEnd.right(waits, start), wait; (wait = waits[at]) && wait.start < end; at++) {
        // A pixel of short spans may only border on the wait.
        if (share < 1 && (start < wait.start || end > wait.end)) continue;
        const [x, width] = scale.edges({
          start: Math.max(start, wait.start),
          end: Math.min(end, wait.end),
        });
        pen.fillRect(x, scene.laneTop(row, lane), width, height * Math.min(1, share));
        faded.add(wait);
      }
    }
  }
  return faded;
}
