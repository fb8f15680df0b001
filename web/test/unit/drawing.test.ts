import * as culori from "culori";
import { cross, min, range } from "d3-array";
import { expect, test } from "vitest";
import { channels } from "../../src/colours";
import { Catalog, WORKING } from "../../src/data/catalog";
import type { Region } from "../../src/data/replies";
import type { Tile } from "../../src/data/tile";
import { Arrangement } from "../../src/state/arrangement";
import { paintCells } from "../../src/timeline/cell-picture";
import { Layout } from "../../src/timeline/layout";
import { outlineOf } from "../../src/timeline/outline";

/** A trace with so many threads in each process, of two lanes each. */
function catalog(threads: number[], regions: Partial<Region>[] = []): Catalog {
  const process = { world: 0, name: "app", host: "", pid: 1, complete: true, settings: [] };
  const place = { worker: false, thread: true, cpus: [], numaNode: null };
  const track = { tid: 9, start: 0, end: 1, lanes: 2, omittedLanes: 0, ...place };
  return new Catalog({
    ...{
      name: "",
      command: [],
      duration: 1,
      complete: true,
      source: null,
      counters: [],
      communicators: [],
      tunings: [],
      stuck: [],
      clocks: null,
    },
    ...{
      events: 1,
      droppedEvents: 0,
      warnings: [],
      job: null,
      statisticsOnly: false,
      countsCalls: true,
      tellsWaits: true,
      sampled: false,
      places: null,
      scopes: [],
      tasks: 1,
    },
    processes: threads.map((_, number) => ({
      ...process,
      number,
      host: `host ${Math.floor(number / 5000)}`,
    })),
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

test.each([
  ["deuteranopia", culori.filterDeficiencyDeuter(1)],
  ["protanopia", culori.filterDeficiencyProt(1)],
  ["tritanopia", culori.filterDeficiencyTrit(1)],
])("with %s, waiting and working stay apart, and so do a family's first shades", (_, seen) => {
  const fills = (count: number, ...kinds: Partial<Region>[]) =>
    [
      ...catalog(
        [],
        kinds.flatMap((kind) => range(count).map(() => kind)),
      ).states.values(),
    ].map(({ fill }) => culori.clampRgb(seen(culori.parse(fill) as culori.Rgb)));
  const distance = culori.differenceCiede2000();
  const categories = ["user", "message", "completion", "collective", "one-sided", "io", "setup"];
  const waits = categories.map((category) => ({ category, waits: true }));
  const work = [{ task: true }, ...categories.map((category) => ({ category }))];
  expect(min(cross(fills(16, ...waits), fills(16, ...work), distance))).toBeGreaterThan(10);
  for (const family of [
    {},
    { task: true },
    { waits: true },
    { waits: true, category: "collective" },
  ]) {
    const shades = fills(4, family);
    expect(
      min(cross(shades, shades, (a, b) => (a === b ? Infinity : distance(a, b)))),
    ).toBeGreaterThan(7);
  }
});

/** Paints pixels of 1024 ns, 16 high, of a wait (0), a task (1) and other work (2). */
function paint(cells: number[][], bars: Tile["bars"] = [], hidden = -1) {
  const trace = catalog([], [{ waits: true }, { task: true }, {}]);
  const tile = { bars, cells: new Float32Array(cells.flat()), marks: [] };
  const piece = { tile, column: { level: 10, index: 0 }, start: 0, end: 1 << 18 };
  const { picture, rare } = paintCells(piece, trace, (region) => region !== hidden, 17);
  const colours = [...[0, 1, 2].map((region) => trace.state(region)), WORKING].map(
    ({ colour }) => `${channels(colour)},255`,
  );
  /** From the bottom up, each as its region, or 3 for a join that works. */
  const column = (x: number) =>
    range(15, -1, -1)
      .map((y) =>
        colours.indexOf(`${picture.bytes.subarray(4 * (256 * y + x), 4 * (256 * y + x + 1))}`),
      )
      .map((region) => (region < 0 ? "." : region))
      .join("");
  return { column, rare };
}

test("a pixel's states stack in proportion, waits lowest, and a trace of one stays visible", () => {
  const { column } = paint([
    [0, 2, 512, 9],
    [0, 0, 256, 9],
    [1, 2, 0, 0],
  ]);
  expect([column(0), column(1)]).toEqual(["000022222222....", "22.............."]);
});

test("short spans that fill what a bar leaves of their pixel are drawn at full height", () => {
  const [cells, bars]: [number[][], Tile["bars"]] = [[[1, 1, 256, 9]], [[0, 2, 0, 1792, true]]];
  expect(paint(cells, bars).column(1)).toBe("1111111111111111");
  expect(paint(cells, bars, 2).column(1)).toBe("1111............");
});

test("a short join is no wait for as long as tasks run beneath it", () => {
  const { column } = paint([
    [0, 0, 512, 9],
    [0, 1, 256, 9],
    [256, 0, 128, 9],
    [256, 1, 256, 9],
    [256, 2, 128, 9],
  ]);
  expect(column(0)).toBe("001111333333....");
});

test("one long wait among many short ones is marked, though it fills little of its pixel", () => {
  const cells = range(256).map((pixel) => [pixel, 0, 300, pixel === 77 ? 20 : 1 + (pixel % 3)]);
  expect(paint(cells).rare).toEqual([{ lane: 0, pixel: 77, region: 0 }]);
});

function arranged(threads: number[], arrange: (rows: Arrangement) => void = () => {}) {
  const trace = catalog(threads);
  const rows = new Arrangement(trace);
  arrange(rows);
  return new Layout(
    outlineOf({ catalog: trace, rows, threadTimes: (track) => ({ idle: track, elapsed: 9 }) }),
    500,
  );
}

test("rows fold, sort, and are pinned and hidden", () => {
  const keys = (arrange?: (rows: Arrangement) => void) =>
    arranged([1, 2], arrange)
      .rows.map((row) => row.key)
      .join(" ");
  expect(keys()).toBe("t0 p1 t2 t1");
  expect(keys((rows) => rows.fold("p1"))).toBe("t0 p1");
  expect(keys((rows) => rows.foldAll(true))).toBe("p0 p1");
  expect(keys((rows) => (rows.order.value = "idle"))).toBe("p1 t2 t1 t0");
  expect(keys((rows) => (rows.order.value = "busy"))).toBe("t0 p1 t1 t2");
  expect(keys((rows) => rows.pin(["t2"]))).toBe("t2 t0 p1 t1");
  expect(keys((rows) => rows.hide([1, 2]))).toBe("t0");
});

test("of many rows, just those on screen are found, and a host folds into one", () => {
  const layout = arranged(range(10_000).fill(1));
  const { top = 0, height = 0 } = layout.byTrack.get(5000) ?? {};
  expect(layout.between(top, top + 2 * height + 1).map((row) => row.key)).toEqual([
    "t5000",
    "t5001",
    "t5002",
  ]);
  const folded = arranged(range(10_000).fill(1), (rows) => rows.fold("h0"));
  expect([folded.rows.length, folded.byTrack.get(4999)?.key]).toEqual([5002, "h0"]);
});
