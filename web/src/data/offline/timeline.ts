/** What the timeline draws, from what the page holds. */

import { range, rollups, sum } from "d3-array";
import { timesOf } from "../links";
import { rowsOf } from "../lists";
import { type Series, TILE_PIXELS } from "../replies";
import type { Source } from "../source";
import type { Tile } from "../tile";
import { extent } from "../tiling";
import { type Kept, spread } from "./kept";

function tileOf(kept: Kept, track: number, level: number, index: number): Tile {
  const grid = { ...extent({ level, index }), width: 2 ** level };
  const lanes = kept.contents.overview.tracks[track]?.lanes ?? 0;
  const [bars, marks]: [Tile["bars"], Tile["marks"]] = [[], []];
  const cells = new Map<number, [number, number, number, number]>();
  const fill = (
    lane: number,
    region: number,
    start: number,
    end: number,
    time: number,
    longest: number,
  ) =>
    spread(grid, { start, end: Math.max(end, start + 1) }, time, (pixel, time) => {
      const place = lane * TILE_PIXELS + pixel;
      const key = place * kept.names.length + region;
      const [, , sum, most] = cells.get(key) ?? [0, 0, 0, 0];
      cells.set(key, [place, region, sum + time, Math.max(most, longest)]);
    });
  for (const { lane, region, start, end, count } of kept.activities[track] ?? []) {
    if (start >= grid.end || end < grid.start || (lane ?? 0) >= Math.max(1, lanes)) continue;
    const [from, to] = [Math.max(start, grid.start), Math.min(end, grid.end)];
    if (lane === null) marks.push([region, from - grid.start, count]);
    else if (end - start < grid.width) fill(lane, region, start, end, end - start, end - start);
    else if (from < to)
      bars.push([lane, region, from - grid.start, to - grid.start, from === start]);
  }
  for (const [lane, region, start, length, time, longest] of kept.track(track).cells) {
    fill(lane, region, start, start + length, time, longest);
  }
  const byPixel = rollups(
    marks,
    (same): Tile["marks"][number] => [
      same[0]?.[0] ?? 0,
      same[0]?.[1] ?? 0,
      sum(same, (mark) => mark[2]),
    ],
    ([region, time]) => Math.floor(time / grid.width) * kept.names.length + region,
  );
  return {
    bars: bars.sort((a, b) => a[0] - b[0] || a[2] - b[2]),
    marks: byPixel.map(([, mark]) => mark).sort((a, b) => a[1] - b[1]),
    cells: new Float32Array([...cells].sort((a, b) => a[0] - b[0]).flatMap(([, cell]) => cell)),
  };
}

function seriesOf(kept: Series, grid: ReturnType<Kept["grid"]>): Series {
  const series: Series = { start: grid.start, width: grid.width, before: kept.before, values: [] };
  for (const [place, least, most, last] of kept.values) {
    const time = kept.start + place * kept.width;
    const [column, latest] = [grid.column(time), series.values.at(-1)];
    if (time < grid.start) series.before = last;
    else if (time > grid.end) break;
    else if (latest?.[0] !== column) series.values.push([column, least, most, last]);
    else latest.splice(1, 3, Math.min(latest[1], least), Math.max(latest[2], most), last);
  }
  return series;
}

export function timelineOf(
  kept: Kept,
): Pick<Source, "tiles" | "arrows" | "bands" | "counters" | "functions"> {
  const { arrows, syncs, counters, tracks, saved } = kept.contents;
  return {
    tiles: async ({ level, index, count, tracks }) =>
      range(index, index + count).flatMap((at) =>
        tracks.map((track) => tileOf(kept, track, level, at)),
      ),

    async arrows({ start, end }, budget) {
      const inView = arrows.filter(
        ({ link }) => timesOf(link).start <= end && timesOf(link).end >= start,
      );
      if (inView.length <= budget) return inView;
      const width = (2 * (end - start)) / budget;
      const length = ({ link }: (typeof arrows)[number]) => timesOf(link).end - timesOf(link).start;
      const slices = rollups(
        inView,
        (slice) => ({
          link: slice.reduce((a, b) => (length(b) > length(a) ? b : a)).link,
          count: sum(slice, (arrow) => arrow.count),
        }),
        ({ link }) => Math.floor((Math.max(start, timesOf(link).start) - start) / width),
      );
      return slices.map(([, arrow]) => arrow);
    },

    async bands(view) {
      const [shown, least] = [new Set(rowsOf(view.tracks, tracks.length)), kept.grid(view).width];
      return syncs.flatMap(([{ region, members, firstArrival }, communicator]) => {
        const end = members.reduce((end, member) => Math.max(end, member.left), 0);
        const isSeen = firstArrival <= view.end && end >= view.start && end - firstArrival >= least;
        if (!isSeen || members.length < 2 || (view.communicator ?? communicator) !== communicator)
          return [];
        const here = members.filter(({ track }) => shown.has(track));
        return {
          region,
          members: here.map((it): [number, number, number] => [it.track, it.arrived, it.left]),
        };
      });
    },

    functions: async (view) =>
      rowsOf(view.tracks, tracks.length).map((track) => {
        const [levels, { width }] = [saved.functions[track] ?? [], kept.grid(view)];
        const level = levels.find((it) => it.width <= 2 * width) ?? levels.at(-1);
        const inView = level?.stretches.filter(
          ([start, end]) => start <= view.end && end > view.start,
        );
        return { width, names: [], ...level, stretches: inView ?? [] };
      }),

    counters: async (view) =>
      rowsOf(view.counters, counters.length).flatMap((row) =>
        counters[row] ? [seriesOf(counters[row], kept.grid(view))] : [],
      ),
  };
}
