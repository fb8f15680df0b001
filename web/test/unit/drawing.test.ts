import { range } from "d3-array";
import { expect, test } from "vitest";
import { channels } from "../../src/colours";
import { Catalog } from "../../src/data/catalog";
import type { Region, Tile } from "../../src/data/replies";
import { discount, stack } from "../../src/timeline/cell-picture";
import { Layout } from "../../src/timeline/layout";
import { drawnCells } from "../../src/timeline/strip";

/** A trace with so many threads in each process, of two lanes each. */
function catalog(threads: number[], regions: Partial<Region>[] = []): Catalog {
  const process = { world: 0, name: "app", host: "", pid: 1, complete: true, settings: [] };
  const place = { worker: false, cpus: [], numaNode: null };
  const track = { tid: 9, start: 0, end: 1, lanes: 2, omittedLanes: 0, ...place };
  return new Catalog({
    ...{ name: "", command: [], duration: 1, complete: true },
    ...{ events: 1, droppedEvents: 0, warnings: [], job: null, statisticsOnly: false, tasks: 0 },
    processes: threads.map((_, number) => ({ ...process, number })),
    tracks: threads.flatMap((count, process) =>
      range(count).map((place) => ({ ...track, process, name: place ? "" : "main" })),
    ),
    regions: regions.map((region, place) => ({
      ...{ name: `region ${place}`, category: "user", waits: false, colour: null, task: false },
      ...region,
    })),
  });
}

test("a track is named by as much as tells it apart", () => {
  const names = (threads: number[]) => [0, 1].map((track) => catalog(threads).trackName(track));
  expect(names([1, 1])).toEqual(["rank 0", "rank 1"]);
  expect(names([2])).toEqual(["main", "thread 9"]);
  expect(names([1, 2])).toEqual(["rank 0", "rank 1, main"]);
  const { overview } = catalog([2]);
  const tracks = overview.tracks.map((track, tid) => ({ ...track, tid, name: "pool" }));
  expect(new Catalog({ ...overview, tracks }).trackName(1)).toBe("pool 1");
});

test("waiting is warm and working is not", () => {
  const regions = [
    "user",
    "message",
    "completion",
    "collective",
    "one-sided",
    "io",
    "setup",
  ].flatMap((category) =>
    range(24).map((place) => ({ category, waits: place % 2 === 0, task: place % 4 === 1 })),
  );
  for (const { colour, waits } of catalog([], regions).states.values()) {
    const [red, green, blue] = channels(colour);
    expect(red > green && red > blue).toBe(waits);
  }
});

test("regions of one name are one state, in the user's colour", () => {
  const trace = catalog([], [{ name: "solve" }, { name: "solve", colour: 0x00a0ff }]);
  expect(trace.state(0)).toBe(trace.state(1));
  expect(trace.state(0).fill).toBe("#00a0ff");
});

test("no type of task gets a colour that looks like one that the user chose", () => {
  const usual = catalog([], [{ task: true }]).state(0).colour;
  const trace = catalog([], [{ task: true }, { task: true, colour: usual + 0x050505 }]);
  expect(trace.state(0).colour).not.toBe(usual);
});

test("a pixel's states stack in proportion, waits lowest, and a trace of one stays visible", () => {
  const trace = catalog([], [{}, { waits: true }]);
  const heights = (...shares: number[]) =>
    stack(
      shares.map((share, region) => ({ state: trace.state(region), share })),
      16,
    ).map(([state, height]) => `${state.name}: ${height}`);
  expect(heights(0.5, 0.25)).toEqual(["region 1: 4", "region 0: 8"]);
  expect(heights(1e-9)).toEqual(["region 0: 2"]);
});

test("short spans that fill what a bar leaves of their pixel are drawn at full height", () => {
  const tile: Tile = { bars: [[0, 0, 0, 28, true]], cells: [[0, 1, 1, 4, 4]], marks: [] };
  const piece = { tile, column: { level: 4, index: 0 }, start: 0, end: 4096 };
  expect(drawnCells(piece, () => true)[0]?.share).toBe(1);
  expect(drawnCells(piece, (region) => region === 1)[0]?.share).toBe(0.25);
});

test("a short join is no wait for as long as tasks run beneath it", () => {
  const trace = catalog([], [{ waits: true }, { task: true }, {}]);
  const layers = (...shares: number[]) =>
    shares.map((share, region) => ({ state: trace.state(region), share }));
  const left = discount(layers(0.5, 0.25), layers(0.125, 0.25, 0.125));
  expect(left.map(({ state, share }) => [state.waits, share])).toEqual([
    [true, 0.125],
    [false, 0.25],
    [false, 0.375],
  ]);
});

test("only a process with several threads has a heading", () => {
  const { rows } = new Layout(catalog([1, 2]), 500);
  expect(rows.map((row) => row.kind)).toEqual(["track", "heading", "track", "track"]);
});

test("of many rows, just those on screen are found", () => {
  const layout = new Layout(catalog(range(10_000).fill(1)), 500);
  const height = layout.height / 10_000;
  const found = layout.between(5000 * height, 5002 * height + 1);
  expect(found.map((row) => row.process)).toEqual([5000, 5001, 5002]);
});
