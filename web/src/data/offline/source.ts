/** The source of an exported page, which has no server. */

import { extent, range, rollups, sum } from "d3-array";
import { timesOf as timesOfLink } from "../links";
import { MATRIX_SIDE, type Matrix, type Scatter } from "../replies";
import type { Source } from "../source";
import { detailsOf } from "./details";
import { eventsOf } from "./events";
import { Kept, spread } from "./kept";
import { timelineOf } from "./timeline";
import { timesOf } from "./times";

/** Where the page is coarse, these are the replies that were saved. */
function binnedOf(kept: Kept): Pick<Source, "matrix" | "scatter" | "eligible"> {
  const { overview, saved, tasks, entries } = kept.contents;
  return {
    async matrix({ top, left, side, ...scope }) {
      if (saved.matrix) return saved.matrix;
      const [{ start, end }, step] = [kept.range(scope), Math.ceil(side / MATRIX_SIDE)];
      const placed = kept.messages(scope).flatMap(({ link }) => {
        const [from = 0, to = 0] = [link.from, link.to].map(
          (it) => overview.tracks[it?.track ?? 0]?.process,
        );
        const [places, time] = [[from - top, to - left], timesOfLink(link).start];
        const isIn =
          start <= time && time <= end && places.every((place) => 0 <= place && place < side);
        const [row = 0, column = 0] = places.map((place) => Math.floor(place / step));
        return isIn ? [{ cell: row * MATRIX_SIDE + column, bytes: link.bytes }] : [];
      });
      const cells = rollups(
        placed,
        (all) => all,
        (it) => it.cell,
      ).map(([cell, all]): Matrix["cells"][number] => {
        return [
          Math.floor(cell / MATRIX_SIDE),
          cell % MATRIX_SIDE,
          all.length,
          sum(all, (it) => it.bytes),
        ];
      });
      return { step, cells };
    },

    async scatter(scope) {
      if (saved.scatter) return saved.scatter;
      const [grid, wanted] = [kept.grid(scope), kept.regions(scope)];
      const started = tasks.flatMap(({ id, label, times, runs: [first] }) => {
        const region = kept.names[entries[label]?.region ?? 0] ?? 0;
        const isIn =
          first && grid.start <= first.start && first.start <= grid.end && wanted(region);
        return isIn
          ? [{ id, region, column: grid.column(first.start), length: Math.max(1, times[2]) }]
          : [];
      });
      const [least = 1, most = 1] = extent(started, (task) => task.length);
      const factor = ((most + 1) / least) ** (1 / scope.rows);
      const rowOf = (length: number) => Math.floor(Math.log(length / least) / Math.log(factor));
      const dots = rollups(
        started,
        (all): Scatter["dots"][number] => {
          const { region, column, length, id } = all.reduce((a, b) =>
            b.length > a.length ? b : a,
          );
          return [region, column, rowOf(length), all.length, id];
        },
        ({ region, column, length }) => `${region} ${column} ${rowOf(length)}`,
      );
      const edges = range(started.length && scope.rows + 1).map((row) => least * factor ** row);
      return { start: grid.start, width: grid.width, edges, dots: dots.map(([, dot]) => dot) };
    },

    async eligible(scope) {
      if (saved.eligible) return saved.eligible;
      const grid = kept.grid(scope);
      const counts = Array<number>(grid.columns).fill(0);
      for (const { eligible, start } of tasks.flatMap((task) => task.runs)) {
        spread(
          grid,
          { start: eligible, end: start },
          (start - eligible) / grid.width,
          (column, part) => {
            counts[column] = (counts[column] ?? 0) + part;
          },
        );
      }
      return { start: grid.start, width: grid.width, tasks: counts };
    },
  };
}

export async function offlineSource(text: string): Promise<Source> {
  const kept = await Kept.unpack(text);
  const { overview, saved, start, end, coarse, tracks } = kept.contents;
  return {
    part: { start, end, coarse, omitted: tracks.flatMap((track, row) => (track ? [] : [row])) },
    overview: async () => overview,
    alike: async () => saved.alike,
    graph: async () => saved.graph,
    wallClock: async () => saved.wallClock,
    blame: async () => null,
    activities: async () => null,
    activity: async () => null,
    findings: async () => saved.findings,
    whatIf: async ({ region }) =>
      saved.predictions[saved.findings?.regions.indexOf(region) ?? -1] ?? [],
    ...timelineOf(kept),
    ...detailsOf(kept),
    ...eventsOf(kept),
    ...timesOf(kept),
    ...binnedOf(kept),
  };
}
