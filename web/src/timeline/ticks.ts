import { ticks, tickStep } from "d3-array";
import { timeUnit } from "../format";
import type { Range } from "../math";

const PIXELS_PER_TICK = 110;

export interface Ticks {
  /** What the labels count from. Far into a trace, whole times would be too long to read. */
  origin: number;
  ticks: { time: number; label: string }[];
}

export function ticksOf({ start, end }: Range, width: number): Ticks {
  const wanted = Math.max(1, Math.min(width / PIXELS_PER_TICK, end - start));
  const step = tickStep(start, end, wanted);
  const unit = timeUnit(step * 10);
  const round = unit.size * 1000;
  const origin = unit.name === "s" ? 0 : Math.floor(start / round) * round;
  const decimals = step < unit.size ? 1 : 0;
  const label = (time: number) =>
    `${origin > 0 ? "+" : ""}${((time - origin) / unit.size).toFixed(decimals)} ${unit.name}`;
  return { origin, ticks: ticks(start, end, wanted).map((time) => ({ time, label: label(time) })) };
}
