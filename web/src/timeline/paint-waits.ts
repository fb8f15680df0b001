/** A thread that runs tasks in a join is not waiting meanwhile, so the join is grey there. */

import { bisector, group } from "d3-array";
import { THEME } from "../colours";
import { extent } from "../data/tiling";
import type { Range } from "../math";
import type { TrackRow } from "./layout";
import type { Scene } from "./scene";
import { type Bar, drawnCells, type Strip } from "./strip";

const byEnd = bisector((bar: Bar) => bar.end);

/** A stretch of a lane, and the share of it that spans fill. */
interface Filled extends Range {
  lane: number;
  share?: number;
}

function* filledIn({ bars, pieces }: Strip): Generator<Filled> {
  yield* bars;
  for (const piece of pieces) {
    const [origin, width] = [extent(piece.column).start, 2 ** piece.column.level];
    const pixels = new Map<number, Required<Filled>>();
    for (const { lane, pixel, place, share: part } of drawnCells(piece, () => true)) {
      const start = Math.max(piece.start, origin + pixel * width);
      const end = Math.min(piece.end, origin + (pixel + 1) * width);
      const share = (pixels.get(place)?.share ?? 0) + part;
      if (lane > 0 && start < end) pixels.set(place, { lane, start, end, share });
    }
    yield* pixels.values();
  }
}

/** Returns the bars of which any part is grey. */
export function fadeWaits(
  pen: CanvasRenderingContext2D,
  scene: Scene,
  row: TrackRow,
  strip: Strip,
): Set<Bar> {
  const faded = new Set<Bar>();
  const holders = strip.bars.filter(
    ({ lane, region }) => lane + 1 < row.track.lanes && scene.catalog.state(region).waits,
  );
  if (holders.length === 0) return faded;
  const lanes = group(
    holders.sort((a, b) => a.start - b.start),
    (bar) => bar.lane,
  );
  const height = scene.frame.layout.laneHeight - 1;
  pen.fillStyle = THEME.wash;
  for (const { lane, start, end, share = 1 } of filledIn(strip)) {
    const waits = lanes.get(lane - 1) ?? [];
    for (let at = byEnd.right(waits, start), wait; (wait = waits[at]) && wait.start < end; at++) {
      const both = { start: Math.max(start, wait.start), end: Math.min(end, wait.end) };
      const [x, width] = scene.edges(both);
      pen.fillRect(x, scene.laneTop(row, wait.lane), width, height * Math.min(1, share));
      faded.add(wait);
    }
  }
  return faded;
}
