/** Where the time of a range went, from the slices that the page holds. */

import { rollup, sum } from "d3-array";
import type { Range } from "../../math";
import { rowsOf } from "../lists";
import type { Flame, Mix, RegionTime } from "../replies";
import type { Scope, Source } from "../source";
import { type Kept, spread } from "./kept";

const overlap = (a: Range, b: Range) =>
  Math.max(0, Math.min(a.end, b.end) - Math.max(a.start, b.start));

/** Each call path of a track, after its parent, with what it did in a range. */
function pathsOf(kept: Kept, track: number, range: Range) {
  const { paths, slices } = kept.track(track);
  const totals = paths.map(([parent, region]) => ({ parent, region, calls: 0, own: 0 }));
  for (const [path, start, length, time, calls] of slices) {
    const total = totals[path];
    if (!total || start > range.end || start + length < range.start) continue;
    total.own += length && (time * overlap({ start, end: start + length }, range)) / length;
    total.calls += start >= range.start ? calls : 0;
  }
  return totals;
}

function mixOf(kept: Kept, scope: Scope & { columns: number }, all: number[]): Mix {
  const [grid, wanted, rows] = [
    kept.grid(scope),
    kept.regions(scope),
    kept.contents.overview.tracks,
  ];
  const threads = all.filter((track) => rows[track]?.thread);
  const tracks = threads.length > 0 ? threads : all;
  const zeros = () => Array<number>(grid.columns).fill(0);
  const [states, running, idle] = [new Map<number, number[]>(), zeros(), zeros()];
  const add = (row: number[], range: Range, time: number) =>
    spread(
      grid,
      range,
      time / grid.width,
      (column, part) => (row[column] = (row[column] ?? 0) + part),
    );
  for (const track of tracks) {
    const { start = 0, end = 0, worker, thread } = rows[track] ?? {};
    const [{ paths, slices }, outside] = [kept.track(track), worker || !thread ? idle : running];
    add(outside, { start, end }, end - start);
    for (const [path, start, length, time] of slices) {
      const [region, range] = [
        kept.names[paths[path]?.[1] ?? 0] ?? 0,
        { start, end: start + length },
      ];
      add(outside, range, -time);
      if (!wanted(region) || overlap(range, grid) === 0) continue;
      if (!states.has(region)) states.set(region, zeros());
      add(states.get(region) ?? [], range, time);
    }
  }
  const settled = (row: number[]) => row.map((value) => Math.max(0, value));
  return {
    ...{ start: grid.start, width: grid.width, threads: tracks.length, sampled: tracks.length },
    ...{ states: [...states], other: zeros(), running: settled(running), idle: settled(idle) },
  };
}

/** A coarse page's mix of all threads is finer than its slices. */
function partOf(kept: Kept, scope: Scope & { columns: number }, whole: Mix): Mix {
  const [grid, wanted] = [kept.grid(scope), kept.regions(scope)];
  const part = (values: number[]) => {
    const row = Array<number>(grid.columns).fill(0);
    values.forEach((value, place) => {
      const start = whole.start + place * whole.width;
      spread(
        grid,
        { start, end: start + whole.width },
        (value * whole.width) / grid.width,
        (column, more) => (row[column] = (row[column] ?? 0) + more),
      );
    });
    return row;
  };
  return {
    ...{ ...whole, start: grid.start, width: grid.width },
    ...{ other: part(whole.other), running: part(whole.running), idle: part(whole.idle) },
    states: whole.states
      .filter(([region]) => wanted(region))
      .map(([region, values]) => [region, part(values)]),
  };
}

/** A row of a trace with a timeline, whose calls and lengths are known. */
type Counted = RegionTime & { calls: number; longest: number };

export function timesOf(kept: Kept): Pick<Source, "profile" | "mix" | "flame"> {
  const { overview, saved } = kept.contents;
  return {
    async profile(scope) {
      if (Object.values(scope).every((value) => value === undefined) || overview.statisticsOnly)
        return saved.profile;
      const [range, rows] = [kept.range(scope), new Map<string, Counted>()];
      const rowOf = (region: number) => {
        const name = overview.regions[region]?.name ?? "";
        const row = rows.get(name) ?? { name, calls: 0, inclusive: 0, exclusive: 0, longest: 0 };
        rows.set(name, row);
        return row;
      };
      const [idle, elapsed] = [overview.tracks.map(() => 0), overview.tracks.map(() => 0)];
      for (const track of kept.tracks(scope)) {
        const [paths, { start = 0, end = 0, worker } = {}] = [
          pathsOf(kept, track, range),
          overview.tracks[track],
        ];
        const holders = [new Set<Counted>()];
        for (const { parent, region, calls, own } of paths.slice(1)) {
          const row = rowOf(region);
          holders.push(new Set(holders[parent]).add(row));
          holders.at(-1)?.forEach((holder) => (holder.inclusive += own));
          row.calls += calls;
          row.exclusive += own;
        }
        const note = (region: number, end: number, length: number) => {
          const row = rowOf(region);
          if (range.start <= end && end <= range.end) row.longest = Math.max(row.longest, length);
        };
        kept.activities[track]?.forEach(({ region, start, end }) => note(region, end, end - start));
        kept
          .track(track)
          .cells.forEach(([, region, start, length, , longest]) =>
            note(region, start + length, longest),
          );
        const waited = sum(paths, ({ region, own }) => (overview.regions[region]?.waits ? own : 0));
        elapsed[track] = overlap({ start, end }, range);
        idle[track] = waited + (worker ? elapsed[track] - sum(paths, (path) => path.own) : 0);
      }
      const threads = [...overview.tracks.keys()].filter((track) => overview.tracks[track]?.thread);
      const byProcess = rollup(
        threads,
        (own) => ({ idle: sum(own, (it) => idle[it]), elapsed: sum(own, (it) => elapsed[it]) }),
        (track) => overview.tracks[track]?.process,
      );
      const processes = overview.processes.map(({ number, world }, row) => {
        return { number, world, idle: 0, elapsed: 0, ...byProcess.get(row) };
      });
      // Spans that are drawn from samples are no calls.
      const regions = [...rows.values()]
        .filter((row) => row.calls + row.inclusive > 0)
        .map((row) => (overview.countsCalls ? row : { ...row, calls: null, longest: null }));
      return { ...saved.profile, regions, processes, idle, elapsed };
    },

    async mix(scope) {
      if (saved.mix && !scope.hide && !scope.groups) return [partOf(kept, scope, saved.mix)];
      const shown = new Set(kept.tracks(scope));
      const groups = scope.groups
        ?.split(";")
        .map((list) => rowsOf(list, overview.tracks.length)) ?? [[...shown]];
      return groups.map((tracks) =>
        mixOf(
          kept,
          scope,
          tracks.filter((track) => shown.has(track)),
        ),
      );
    },

    async flame(scope) {
      const [frames, children]: [Flame["frames"], Map<string, number>] = [
        [[0, 0, 0, 0, 0]],
        new Map(),
      ];
      const wanted = kept.regions(scope);
      for (const track of kept.tracks(scope)) {
        const places = [0];
        for (const path of pathsOf(kept, track, kept.range(scope)).slice(1)) {
          const [parent = 0, region = 0] = [places[path.parent], kept.names[path.region]];
          const place = !wanted(region)
            ? parent
            : (children.get(`${parent} ${region}`) ?? frames.length);
          places.push(place);
          if (place === parent) continue;
          children.set(`${parent} ${region}`, place);
          const [, , calls, own] = frames[place] ?? [0, 0, 0, 0];
          frames[place] = [parent, region, calls + path.calls, own + path.own, own + path.own];
        }
      }
      for (const frame of frames.slice(1).reverse()) {
        const parent = frames[frame[0]];
        if (parent) parent[4] += frame[4];
      }
      return { frames, cut: false };
    },
  };
}
