/** A tile as the page holds it. Cells are too many to be objects. */

import { type Tile as Reply, TILE_PIXELS } from "./replies";

/** The numbers of a cell: lane × TILE_PIXELS + pixel, region, time, and longest. */
export const CELL = 4;

export interface Tile extends Omit<Reply, "cells"> {
  /** In the order of their first numbers. */
  cells: Float32Array;
}

export function lanesWithCells({ cells }: Tile): number {
  return Math.floor((cells.at(-CELL) ?? -1) / TILE_PIXELS) + 1;
}

/** Where in `cells` the first one at this lane and pixel, or after it, begins. */
export function firstCell({ cells }: Tile, place: number): number {
  let [low, high] = [0, cells.length / CELL];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((cells[middle * CELL] ?? 0) < place) low = middle + 1;
    else high = middle;
  }
  return low * CELL;
}

/** Reads what `api/packed-tiles` sends. */
export function unpack(buffer: ArrayBuffer): Tile[] {
  const [numbers, tiles] = [new Float64Array(buffer), [] as Tile[]];
  let at = 0;
  const next = () => numbers[at++] ?? 0;
  while (at < numbers.length) {
    const [bars, marks, cells] = [next(), next(), next()];
    tiles.push({
      bars: Array.from({ length: bars }, () => [next(), next(), next(), next(), next() > 0]),
      marks: Array.from({ length: marks }, () => [next(), next(), next()]),
      cells: new Float32Array(buffer, 8 * at, CELL * cells),
    });
    at += (CELL * cells) / 2;
  }
  return tiles;
}
