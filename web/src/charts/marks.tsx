/** Axes, legends and labels. */

import { theme } from "../theme";
import type { Scale } from "../timeline/scale";
import { ticksOf } from "../timeline/ticks";
import type { Box } from "./Chart";

/** Where plots over time begin, so that they lie under the timeline. */
export const TIME_LEFT = 184;
/** About how wide a letter is. */
const LETTER = 6.2;

export interface Tick {
  at: number;
  label: string;
}

/** Names that differ only in their line stay apart. */
export function clipped(text: string, room: number): string {
  const [fitting, line] = [Math.floor(room / LETTER), /:\d+$/.exec(text)?.[0] ?? ""];
  return text.length <= fitting
    ? text
    : fitting > 2 + line.length
      ? `${text.slice(0, fitting - 1 - line.length)}…${line}`
      : "";
}

export function widthOf(text: string): number {
  return text.length * LETTER;
}

/** Lines across a plot, with labels at its left. */
export function AxisLeft({ plot, ticks }: { plot: Box; ticks: Tick[] }) {
  return ticks.map(({ at, label }) => (
    <g key={at}>
      <rect x={plot.x} y={Math.round(at)} width={plot.width} height={1} fill={theme.value.grid} />
      <text x={plot.x - 6} y={at + 4} text-anchor="end">
        {label}
      </text>
    </g>
  ));
}

export function AxisBottom({ plot, ticks }: { plot: Box; ticks: Tick[] }) {
  return ticks.map(({ at, label }) => (
    <g key={at}>
      <rect
        x={Math.round(at)}
        y={plot.y + plot.height}
        width={1}
        height={12}
        fill={theme.value.rule}
      />
      <text x={at + 4} y={plot.y + plot.height + 14}>
        {label}
      </text>
    </g>
  ));
}

export function TimeAxis({ plot, scale }: { plot: Box; scale: Scale }) {
  const { ticks } = ticksOf(scale.range, scale.width);
  return (
    <AxisBottom
      plot={plot}
      ticks={ticks.map(({ time, label }) => ({ at: plot.x + scale.x(time), label }))}
    />
  );
}

/** Round values from `low` to `high` on a logarithmic scale, about `count` of them. */
export function logTicks(low: number, high: number, count: number, base = 10): number[] {
  const [first, last] = [
    Math.floor(Math.log(low) / Math.log(base)),
    Math.ceil(Math.log(high) / Math.log(base)),
  ];
  const powers = Array.from({ length: last - first + 1 }, (_, place) => base ** (first + place));
  const within = (factors: number[]) =>
    powers.flatMap((it) => factors.map((by) => by * it)).filter((it) => low <= it && it <= high);
  const choices = (
    base === 10 ? [[1, 1.5, 2, 3, 4, 5, 6, 8], [1, 2, 5], [1]] : [[1, 1.25, 1.5, 1.75], [1]]
  ).map(within);
  const ticks = choices.find((it) => it.length <= count) ?? within([1]);
  return ticks.length < 2
    ? [low, high]
    : ticks.filter((_, place) => place % Math.ceil(ticks.length / count) === 0);
}

/** Names colours, down the left side, as far as there is room. */
export function Key({
  items,
  height,
}: {
  items: { name: string; fill: string }[];
  height: number;
}) {
  return items.slice(0, Math.floor((height - 8) / 15)).map(({ name, fill }, place) => (
    <g key={name}>
      <rect x={8} y={8 + 15 * place} width={9} height={9} rx={2} fill={fill} />
      <text x={21} y={16.5 + 15 * place}>
        {clipped(name, TIME_LEFT - 70)}
      </text>
    </g>
  ));
}

export function Empty({ children }: { children: string }) {
  return <p class="empty">{children}</p>;
}
