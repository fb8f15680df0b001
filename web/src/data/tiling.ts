/** The arithmetic of tiles. Indexes pass 2^32, so none of it may use shifts. */

import type { Range } from "../math";
import { TILE_PIXELS } from "./replies";

/** A column of tiles: TILE_PIXELS pixels of 2^level ns. */
export interface Column {
  level: number;
  index: number;
}

export function extent({ level, index }: Column): Range {
  const width = TILE_PIXELS * 2 ** level;
  return { start: index * width, end: (index + 1) * width };
}

/** The columns that cover a view, at the finest level whose every pixel gets a screen pixel. */
export function columnsOf(range: Range, screenPixels: number): Column[] {
  const level = Math.max(0, Math.ceil(Math.log2((range.end - range.start) / screenPixels)));
  const width = TILE_PIXELS * 2 ** level;
  const first = Math.max(0, Math.floor(range.start / width));
  const length = Math.ceil(range.end / width) - first;
  return Array.from({ length }, (_, offset) => ({ level, index: first + offset }));
}

export function parent({ level, index }: Column): Column {
  return { level: level + 1, index: Math.floor(index / 2) };
}

export function children({ level, index }: Column): Column[] {
  return level === 0 ? [] : [0, 1].map((half) => ({ level: level - 1, index: 2 * index + half }));
}
