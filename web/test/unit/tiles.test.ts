import { range } from "d3-array";
import { describe, expect, test, vi } from "vitest";
import type { TileBlock } from "../../src/data/source";
import type { Tile } from "../../src/data/tile";
import { TileCache } from "../../src/data/tile-cache";
import { type Column, columnsOf, extent } from "../../src/data/tiling";
import { assemble, deepestLane, gapAt, sharesAt } from "../../src/timeline/strip";

const tile = (parts: Partial<Tile> = {}): Tile => ({
  bars: [],
  cells: new Float32Array(),
  marks: [],
  ...parts,
});
const at = (level: number, index: number): Column => ({ level, index });

test("columns cover a view with no more pixels than the screen has", () => {
  expect(columnsOf({ start: 0, end: 1_000_000 }, 1000)).toEqual(range(4).map((i) => at(10, i)));
  expect(columnsOf({ start: 2 ** 48 - 10, end: 2 ** 48 + 10 }, 1000)).toEqual([
    at(0, 2 ** 40 - 1),
    at(0, 2 ** 40),
  ]);
});

describe("the cache", () => {
  function start(maxSize?: number) {
    const tiles = vi.fn(async ({ count, tracks }: TileBlock) =>
      range(count * tracks.length).map(() => tile()),
    );
    const report = vi.fn();
    const cache = new TileCache({ tiles }, report, maxSize);
    const load = async (columns: Column[], tracks = [0]) => {
      cache.want({ columns, tracks });
      await expect.poll(() => cache.busy, { interval: 1 }).toBe(false);
    };
    return { tiles, report, cache, load };
  }

  test("asks in batches, and only for what it lacks", async () => {
    const { tiles, load } = start();
    await load([at(3, 0)], range(100));
    await load([at(3, 0)], range(90, 110));
    await load([at(3, 0), at(3, 1), at(3, 2)], [5]);
    expect(tiles.mock.calls.map(([it]) => it.count * it.tracks.length)).toEqual([64, 36, 10, 2]);
  });

  test("drops what an earlier view still waited for", async () => {
    const { tiles, cache, load } = start();
    const many = range(20).map((index) => at(3, 2 * index));
    cache.want({ columns: many, tracks: [0] });
    await load([at(9, 7)]);
    expect(tiles.mock.calls.map(([it]) => it.index)).toEqual([0, 2, 4, 7]);
  });

  test("stands in coarser or finer tiles for a missing one", async () => {
    const { cache, load } = start();
    await load([at(4, 1)]);
    expect(cache.pieces(0, at(2, 5))).toMatchObject([{ column: at(4, 1), ...extent(at(2, 5)) }]);
    expect(cache.pieces(0, at(6, 0))).toMatchObject([{ column: at(4, 1), ...extent(at(4, 1)) }]);
    expect(cache.pieces(0, at(2, 0))).toEqual([]);
  });

  test("forgets the oldest tiles when it is full", async () => {
    const { cache, load } = start(2000);
    await load([at(0, 0)], range(10));
    expect(range(10).filter((track) => cache.pieces(track, at(0, 0)).length)).toEqual([6, 7, 8, 9]);
  });

  test("reports a failure, and asks again only when told to", async () => {
    const { tiles, report, cache, load } = start();
    tiles.mockRejectedValueOnce("broken");
    await load([at(0, 0)]);
    await load([at(0, 0)]);
    expect([report.mock.calls, tiles.mock.calls.length]).toEqual([[["broken"]], 1]);
    cache.retry();
    await load([at(0, 0)]);
    expect(cache.pieces(0, at(0, 0))).toHaveLength(1);
  });
});

describe("a strip", () => {
  const piece = (column: Column, parts: Partial<Tile>, wanted = column) => ({
    column,
    tile: tile(parts),
    ...extent(wanted),
  });
  const all = () => true;

  test("joins a span that tiles cut, but not two that merely touch", () => {
    const first = piece(at(0, 0), { bars: [0, 1].map((lane) => [lane, 7, 200, 256, true]) });
    const second = piece(at(0, 1), { bars: [0, 1].map((lane) => [lane, 7, 0, 44, lane === 1]) });
    expect(assemble([first, second], all).bars).toEqual([
      { lane: 0, region: 7, start: 200, end: 300 },
      { lane: 1, region: 7, start: 200, end: 256 },
      { lane: 1, region: 7, start: 256, end: 300 },
    ]);
  });

  test("takes each bar and mark once from a coarse tile that stands in twice", () => {
    const parts: Partial<Tile> = { bars: [[0, 7, 100, 400, true]], marks: [[3, 300, 1]] };
    const pieces = [0, 1].map((index) => piece(at(1, 0), parts, at(0, index)));
    expect(assemble(pieces, all)).toMatchObject({
      bars: [{ start: 100, end: 400 }],
      marks: [{ time: 300 }],
    });
    expect(assemble(pieces, () => false)).toMatchObject({ bars: [], marks: [] });
  });

  test("finds the part of a pixel between two long spans", () => {
    const bars: Tile["bars"] = [
      [0, 7, 0, 18, true],
      [0, 7, 29, 99, true],
    ];
    const strip = assemble([piece(at(4, 0), { bars })], all);
    expect(gapAt(strip, 0, 20)).toEqual({ start: 19, end: 28 });
    expect(gapAt(strip, 1, 20)).toEqual({ start: 16, end: 32 });
  });

  test("knows the mix and the depth at a time", () => {
    const strip = assemble(
      [piece(at(3, 1), { cells: Float32Array.of(2 * 256 + 10, 7, 6, 4) })],
      all,
    );
    expect(sharesAt(strip, 2048 + 87)).toEqual([{ lane: 2, region: 7, share: 0.75, longest: 4 }]);
    expect([87, 88].map((offset) => deepestLane(strip, 2048 + offset))).toEqual([2, 0]);
  });
});
