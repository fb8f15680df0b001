/** One track's tiles, put together. */

import { bisector } from "d3-array";
import { TILE_PIXELS } from "../data/replies";
import { CELL, firstCell, lanesWithCells } from "../data/tile";
import type { Piece } from "../data/tile-cache";
import { extent } from "../data/tiling";
import type { Range } from "../math";

export interface Bar extends Range {
  lane: number;
  region: number;
}

export const byEnd = bisector((bar: Bar) => bar.end);

export interface Mark {
  region: number;
  time: number;
  count: number;
}

/** A region's part of a pixel that holds spans too short to draw. */
export interface Share {
  lane: number;
  region: number;
  share: number;
  longest: number;
}

export interface Strip {
  pieces: Piece[];
  bars: Bar[];
  /** The same by lane, each in the order of time. */
  lanes: Bar[][];
  marks: Mark[];
}

/** Joins the bars that tiles cut. `pieces` are in the order of time. */
export function assemble(pieces: Piece[], shown: (region: number) => boolean): Strip {
  const strip: Strip = { pieces, bars: [], lanes: [], marks: [] };
  const cut: (Bar | undefined)[] = [];
  for (const piece of pieces) {
    const origin = extent(piece.column).start;
    const before = [...cut];
    for (const [lane, region, from, to, begins] of piece.tile.bars) {
      const start = Math.max(origin + from, piece.start);
      const end = Math.min(origin + to, piece.end);
      if (start >= end || !shown(region)) continue;
      const continues = !begins || origin + from < start;
      let bar = before[lane];
      if (continues && bar?.region === region && bar.end === start) bar.end = end;
      else {
        strip.bars.push((bar = { lane, region, start, end }));
        (strip.lanes[lane] ??= []).push(bar);
      }
      if (end === piece.end) cut[lane] = bar;
    }
    for (const [region, offset, count] of piece.tile.marks) {
      const time = origin + offset;
      if (holds(piece, time) && shown(region)) strip.marks.push({ region, time, count });
    }
  }
  return strip;
}

export function holds(range: Range, time: number): boolean {
  return range.start <= time && time < range.end;
}

/** The short spans of every lane, in the pixel that holds `time`. */
export function sharesAt({ pieces }: Strip, time: number): Share[] {
  const piece = pieces.find((piece) => holds(piece, time));
  if (!piece) return [];
  const width = 2 ** piece.column.level;
  const pixel = Math.floor((time - extent(piece.column).start) / width);
  const [{ cells }, shares] = [piece.tile, [] as Share[]];
  for (let lane = 0; lane < lanesWithCells(piece.tile); lane++) {
    const place = lane * TILE_PIXELS + pixel;
    for (let at = firstCell(piece.tile, place); cells[at] === place; at += CELL) {
      const [, region = 0, time = 0, longest = 0] = cells.subarray(at, at + CELL);
      shares.push({ lane, region, share: time / width, longest });
    }
  }
  return shares;
}

/** The part of the pixel at `time` that no bar of the lane touches. Its short spans lie there. */
export function gapAt({ pieces, bars }: Strip, lane: number, time: number): Range {
  const width = 2 ** (pieces.find((piece) => holds(piece, time))?.column.level ?? 0);
  const first = Math.floor(time / width) * width;
  const gap = { start: first, end: first + width };
  for (const bar of bars) {
    if (bar.lane !== lane || bar.end < gap.start || bar.start > gap.end) continue;
    if (bar.start <= first) gap.start = bar.end + 1;
    else gap.end = bar.start - 1;
  }
  return gap;
}

/** The deepest lane in which something runs at `time`, as far as the tiles tell. */
export function deepestLane(strip: Strip, time: number, slack = 0): number {
  let deepest = 0;
  strip.lanes.forEach((bars, lane) => {
    if ((bars[byEnd.right(bars, time - slack)]?.start ?? Infinity) - slack <= time) deepest = lane;
  });
  const piece = strip.pieces.find((piece) => holds(piece, time));
  if (!piece) return deepest;
  const pixel = Math.floor((time - extent(piece.column).start) / 2 ** piece.column.level);
  for (let lane = lanesWithCells(piece.tile) - 1; lane > deepest; lane--) {
    const place = lane * TILE_PIXELS + pixel;
    if (piece.tile.cells[firstCell(piece.tile, place)] === place) return lane;
  }
  return deepest;
}
