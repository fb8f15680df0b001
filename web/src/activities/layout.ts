/** Where the activity view puts things. */

import { max, sum } from "d3-array";
import type { Activities, Drawn } from "../data/replies";
import { clamp } from "../math";

/** The least and the greatest distance between two lines of a band. */
const [TIGHT, LOOSE] = [3, 22];
const MARGIN = 12;

export interface Band {
  process: number;
  y: number;
  height: number;
}

export interface Layout {
  bands: Band[];
  /** The height of a busy stretch. */
  thickness: number;
  height: number;
  /** The middle of an activity's line in a process, or else of that process's band. */
  y(id: string | null, process: number): number;
}

/** From when until when an activity has to do with each process. */
function stays({ busy, blocked, moves }: Drawn): Map<number, [number, number]> {
  const found = new Map<number, [number, number]>();
  const note = (process: number, start: number, end = start) => {
    const [first, last] = found.get(process) ?? [start, end];
    found.set(process, [Math.min(first, start), Math.max(last, end)]);
  };
  for (const [process, start, end] of [...busy, ...blocked]) note(process, start, end);
  for (const { to } of moves) note(...to);
  return found;
}

/** A band for each process, in which each activity takes the first lane that is free. */
export function byPlace(
  { drawn }: Activities,
  processes: number,
  room: { y: number; height: number; gap: number },
): Layout {
  const [lanes, free] = [new Map<string, number>(), new Map<number, number[]>()];
  const all = drawn.flatMap((it) => [...stays(it)].map((stay) => ({ id: it.id, stay })));
  for (const { id, stay } of all.sort((a, b) => a.stay[1][0] - b.stay[1][0])) {
    const [process, [start, end]] = stay;
    const ends = free.get(process) ?? [];
    const found = ends.findIndex((it) => it + room.gap <= start);
    const lane = found < 0 ? ends.length : found;
    ends[lane] = end;
    free.set(process, ends);
    lanes.set(`${id} ${process}`, lane);
  }
  const counts = Array.from({ length: processes }, (_, it) => free.get(it)?.length ?? 1);
  const pitch = clamp((room.height - MARGIN * processes) / sum(counts), TIGHT, LOOSE);
  const spare = Math.max(MARGIN, (room.height - pitch * sum(counts)) / processes);
  let y = room.y;
  const bands = counts.map((count, process) => {
    const height = count * pitch + spare;
    return { process, y: (y += height) - height, height };
  });
  return {
    bands,
    thickness: clamp(pitch * 0.6, 2, 9),
    height: y,
    y(id, process) {
      const [band, lane] = [bands[process], lanes.get(`${id} ${process}`)];
      if (!band) return y;
      return band.y + (lane === undefined ? band.height / 2 : spare / 2 + pitch * (lane + 0.5));
    },
  };
}

export const ROW = 16;

/** A row for each activity. */
export function byActivity({ drawn }: Activities, top: number): Layout {
  const rows = new Map(drawn.map(({ id }, row) => [id, top + ROW * (row + 0.5)]));
  const height = top + ROW * drawn.length;
  return { bands: [], thickness: 9, height, y: (id) => rows.get(id ?? "") ?? top };
}

/** A move's line is 1 pixel wide up to a kibibyte, and 1 more for each factor of 8. */
export function strokeOf(bytes: number): number {
  return clamp(1 + Math.log2(Math.max(1, bytes / 1024)) / 3, 1, 8);
}

/** The outline of the bytes in each column, and the greatest of them. */
export function curveOf(bytes: number[], width: number, height: number): [string, number] {
  const [most, step] = [max(bytes) ?? 0, width / bytes.length];
  const top = (it: number) => height - (it && Math.max(1, (height * it) / most));
  const steps = bytes.map((it) => `V${top(it).toFixed(1)}h${step.toFixed(2)}`);
  return [`M0,${height}${steps.join("")}V${height}`, most];
}
