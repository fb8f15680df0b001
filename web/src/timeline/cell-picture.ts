/** Spans that are shorter than a pixel, as a stacked chart of the time that each state fills. */

import { type Catalog, WORKING } from "../data/catalog";
import { TILE_PIXELS } from "../data/replies";
import { CELL, lanesWithCells, type Tile } from "../data/tile";
import type { Piece } from "../data/tile-cache";
import { Picture } from "./picture";
import type { Scene } from "./scene";

/** However little time they fill, a pixel's spans stay visible. */
const LEAST_HEIGHT = 2;
/** A wait is rare if it is this many times as long as the longest of 9 in 10 pixels around it. */
const RARE = 4;

/** A wait that is too short to see, though it is far longer than its like. */
export interface RareWait {
  lane: number;
  pixel: number;
  region: number;
}

export interface Cells {
  picture: Picture;
  /** For each lane and pixel, the share of it that they fill. */
  filled: Float32Array;
  rare: RareWait[];
}

/** For each lane and pixel, the time that no bar covers. Bars are painted over cells. */
function freeOf({ bars }: Tile, width: number, size: number, shown: (region: number) => boolean) {
  const free = new Float32Array(size).fill(width);
  for (const [lane, region, start, end] of bars) {
    const [first, last] = [Math.floor(start / width), Math.floor(end / width)];
    if (!shown(region)) continue;
    for (let pixel = first; pixel <= last && pixel < TILE_PIXELS; pixel += last - first || 1) {
      const place = lane * TILE_PIXELS + pixel;
      free[place] =
        (free[place] ?? 0) - (Math.min(end, (pixel + 1) * width) - Math.max(start, pixel * width));
    }
  }
  return free;
}

function rareOf(
  longest: Float32Array,
  regions: Uint32Array,
  { bars }: Tile,
  waits: (region: number) => boolean,
  width: number,
) {
  const rare: RareWait[] = [];
  for (let lane = 0; lane * TILE_PIXELS < longest.length; lane++) {
    const own = longest.subarray(lane * TILE_PIXELS, (lane + 1) * TILE_PIXELS);
    if (own.every((length) => length === 0)) continue;
    const usual = own.toSorted()[Math.floor(0.9 * TILE_PIXELS)] ?? 0;
    // Beside many waits that are long enough to see, none of these is remarkable.
    if (bars.filter((bar) => bar[0] === lane && waits(bar[1])).length > 2) continue;
    own.forEach((length, pixel) => {
      const region = regions[lane * TILE_PIXELS + pixel] ?? 0;
      if (length > RARE * usual && length < width) rare.push({ lane, pixel, region });
    });
  }
  return rare;
}

/** Waits lie lowest. A join counts as WORKING for as long as tasks and joins fill the lane beneath. */
export function paintCells(
  { tile, column }: Piece,
  catalog: Catalog,
  shown: (region: number) => boolean,
  laneHeight: number,
): Cells {
  const { cells } = tile;
  const [lanes, width] = [lanesWithCells(tile), 2 ** column.level];
  const size = (lanes + 1) * TILE_PIXELS;
  const free = freeOf(tile, width, size, shown);
  const sums = () => new Float32Array(size);
  const [filled, waiting, held, longest] = [sums(), sums(), sums(), sums()];
  const [shares, longestRegions] = [new Float32Array(cells.length / CELL), new Uint32Array(size)];
  for (let at = 0; at < cells.length; at += CELL) {
    const [place, region, time] = [cells[at] ?? 0, cells[at + 1] ?? 0, cells[at + 2] ?? 0];
    if (!shown(region)) continue;
    const { waits, task } = catalog.state(region);
    // A span of no length is there too.
    const share = Math.max(1e-20, time / Math.max(1, time, free[place] ?? 0));
    shares[at / CELL] = share;
    filled[place] = (filled[place] ?? 0) + share;
    if (waits || task) held[place] = (held[place] ?? 0) + share;
    if (!waits) continue;
    waiting[place] = (waiting[place] ?? 0) + share;
    if ((cells[at + 3] ?? 0) > (longest[place] ?? 0))
      [longest[place], longestRegions[place]] = [cells[at + 3] ?? 0, region];
  }

  const [picture, room] = [new Picture(TILE_PIXELS, lanes * laneHeight), laneHeight - 1];
  for (let first = 0, next = 0; first < cells.length; first = next) {
    const place = cells[first] ?? 0;
    while (cells[next] === place) next += CELL;
    const [total, waited] = [filled[place] ?? 0, waiting[place] ?? 0];
    if (total === 0) continue;
    const working =
      catalog.overview.tasks > 0 ? Math.min(waited, held[place + TILE_PIXELS] ?? 0) : 0;
    const pixels = Math.min(room, Math.max(LEAST_HEIGHT, total * room)) / total;
    picture.begin(place % TILE_PIXELS, (Math.floor(place / TILE_PIXELS) + 1) * laneHeight - 1);
    for (let pass = waited > 0 ? 0 : 1; pass < 2; pass++) {
      const scale = pass === 0 ? pixels * (1 - working / waited) : pixels;
      for (let at = first; at < next; at += CELL) {
        const state = catalog.state(cells[at + 1] ?? 0);
        if (state.waits === (pass === 0))
          picture.stack(state.colour, scale * (shares[at / CELL] ?? 0));
      }
    }
    picture.stack(WORKING.colour, pixels * working);
    picture.end();
    if (working > waited / 2) longest[place] = 0;
  }
  const waits = (region: number) => catalog.state(region).waits;
  return { picture, filled, rare: rareOf(longest, longestRegions, tile, waits, width) };
}

type Painted = Omit<Cells, "picture"> & { canvas: HTMLCanvasElement };
const pictures = new WeakMap<Tile, Painted & { hidden: object; laneHeight: number }>();

/** A tile's cells, TILE_PIXELS wide. They are painted once, and live as long as the tile. */
export function cellPicture(
  { frame, catalog, shown, hidden }: Scene,
  piece: Piece,
): Painted | null {
  if (piece.tile.cells.length === 0) return null;
  const { laneHeight } = frame.layout;
  let painted = pictures.get(piece.tile);
  if (painted?.hidden !== hidden || painted.laneHeight !== laneHeight) {
    const { picture, ...rest } = paintCells(piece, catalog, shown, laneHeight);
    painted = { ...rest, hidden, laneHeight, canvas: picture.toCanvas() };
    pictures.set(piece.tile, painted);
  }
  return painted;
}
