/** The names that are written on the timeline. */

import { LRUCache } from "lru-cache";
import type { Pen } from "./svg-pen";

export const LABEL_MARGIN = 4;
const textWidths = new LRUCache<string, number>({ max: 4096 });

/** As much of a name as fits, or nothing where that would say too little. */
export function fitted(pen: Pick<Pen, "measureText">, name: string, room: number): string {
  if (room < 14) return "";
  const full = textWidths.get(name) ?? pen.measureText(name).width;
  textWidths.set(name, full);
  if (full <= room) return name;
  const short = name.replace(/^(MPI_|omp )/, "");
  const fitting = Math.floor((name.length * room) / full);
  if (fitting >= short.length) return short;
  return fitting > 4 ? `${short.slice(0, fitting - 2)}…` : "";
}
