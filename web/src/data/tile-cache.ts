import { signal } from "@preact/signals";
import { range } from "d3-array";
import { LRUCache } from "lru-cache";
import type { Range } from "../math";
import { MAX_TRACKS, TILE_PIXELS } from "./replies";
import type { Source, TileBlock } from "./source";
import { lanesWithCells, type Tile } from "./tile";
import { children, type Column, extent, parent } from "./tiling";

const MAX_BYTES = 32 << 20;
const MAX_REQUESTS = 3;
/** Of one request. A screen takes two, so that one is drawn while the other is made. */
const COLUMNS = 3;
const MAX_LEVEL = 54;
const FINER_LEVELS = 2;

/** A tile, and the part of the view that it is drawn for. */
export interface Piece extends Range {
  tile: Tile;
  column: Column;
}

function keyOf(track: number, { level, index }: Column): string {
  return `${track}/${level}/${index}`;
}

/** An estimate of the memory that a tile holds, with the picture that is made of its cells. */
function weigh(tile: Tile): number {
  const picture = lanesWithCells(tile) * TILE_PIXELS * 128;
  return 500 + 100 * (tile.bars.length + tile.marks.length) + tile.cells.byteLength + picture;
}

/** Loads the tiles of the newest view, and keeps those that were drawn most recently. */
export class TileCache {
  /** Rises whenever a request ends. */
  readonly version = signal(0);
  private readonly tiles: LRUCache<string, Tile>;
  private readonly loading = new Set<string>();
  private queue: TileBlock[] = [];
  private requests = 0;
  private wish = "";

  constructor(
    private readonly source: Pick<Source, "tiles">,
    private readonly report: (error: unknown) => void,
    maxSize = MAX_BYTES,
  ) {
    this.tiles = new LRUCache({ maxSize, sizeCalculation: weigh });
  }

  get busy(): boolean {
    return this.requests > 0;
  }

  /** Forgets what earlier views still wanted. One view asks once, even where a request fails. */
  want(...needs: { columns: Column[]; tracks: number[] }[]): void {
    const wish = JSON.stringify(needs);
    if (wish === this.wish) return;
    this.wish = wish;
    this.queue = [];
    for (const { columns, tracks } of needs) {
      for (let first = 0; first < tracks.length; first += MAX_TRACKS) {
        columns.forEach((column) => this.enqueue(column, tracks.slice(first, first + MAX_TRACKS)));
      }
    }
    this.pump();
  }

  /** Asks again for what the view lacks. */
  retry(): void {
    this.wish = "";
    this.version.value++;
  }

  /** The best that is at hand for a column, in order: its tile, a coarser one, or finer ones. */
  pieces(track: number, wanted: Column): Piece[] {
    for (let column = wanted; column.level <= MAX_LEVEL; column = parent(column)) {
      const tile = this.tiles.get(keyOf(track, column));
      if (tile) return [{ tile, column, ...extent(wanted) }];
    }
    return this.finer(track, wanted, FINER_LEVELS);
  }

  private finer(track: number, wanted: Column, depth: number): Piece[] {
    if (depth === 0) return [];
    return children(wanted).flatMap((column) => {
      const tile = this.tiles.get(keyOf(track, column));
      return tile ? [{ tile, column, ...extent(column) }] : this.finer(track, column, depth - 1);
    });
  }

  /** Neighbouring columns share a request, since each costs the browser milliseconds. */
  private enqueue(column: Column, wanted: number[]): void {
    const lacks = (key: string) => !this.tiles.has(key) && !this.loading.has(key);
    const [tracks, last] = [wanted.filter((it) => lacks(keyOf(it, column))), this.queue.at(-1)];
    const follows = last?.level === column.level && last.index + last.count === column.index;
    if (follows && last.count < COLUMNS && `${last.tracks}` === `${tracks}`) last.count++;
    else if (tracks.length > 0) this.queue.push({ ...column, count: 1, tracks });
  }

  private pump(): void {
    this.queue.splice(0, MAX_REQUESTS - this.requests).forEach((block) => void this.load(block));
  }

  private async load(block: TileBlock): Promise<void> {
    const { level, index, count, tracks } = block;
    const keys = range(index, index + count).flatMap((index) =>
      tracks.map((track) => keyOf(track, { level, index })),
    );
    keys.forEach((key) => this.loading.add(key));
    this.requests++;
    try {
      const tiles = await this.source.tiles(block);
      keys.forEach((key, place) => this.tiles.set(key, tiles[place]));
    } catch (error) {
      this.report(error);
    }
    keys.forEach((key) => this.loading.delete(key));
    this.requests--;
    this.pump();
    this.version.value++;
  }
}
