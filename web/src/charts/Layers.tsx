import type { Layer } from "../data/layers";
import type { Mix } from "../data/replies";
import { clamp } from "../math";
import type { Scale } from "../timeline/scale";

type Columns = Pick<Mix, "start" | "width">;

/** The outline of some columns' heights, as steps from left to right. */
export function stepsOf({ start, width }: Columns, scale: Scale, heights: number[]): string {
  const x = (column: number) => clamp(scale.x(start + column * width), 0, scale.width).toFixed(1);
  const steps = heights.map((y, column) => `V${y.toFixed(1)}H${x(column + 1)}`);
  return `M${x(0)},${(heights[0] ?? 0).toFixed(1)}${steps.join("")}`;
}

interface Props {
  mix: Columns;
  layers: Layer[];
  scale: Scale;
  y(threads: number): number;
}

/** Stacked areas. Each is its top from left to right, and then that of the one beneath, backwards. */
export function Layers({ mix, layers, scale, y }: Props) {
  const edge = (column: number) =>
    Math.round(clamp(scale.x(mix.start + column * mix.width), 0, scale.width));
  let tops = layers[0]?.values.map(() => 0) ?? [];
  let back = `V${y(0)}H${edge(0)}`;
  const paths = layers.map(({ name, fill, values }) => {
    tops = values.map((value, column) => value + (tops[column] ?? 0));
    // Neighbouring columns of one height are one step.
    const steps = tops
      .map((top, column) => ({ y: Math.round(2 * y(top)) / 2, x: edge(column) }))
      .filter((it, at, all) => it.y !== all[at - 1]?.y);
    const forth = steps.map(({ x, y }, at) => (at ? `H${x}V${y}` : `M${x},${y}`)).join("");
    const path = <path key={name} fill={fill} d={`${forth}H${edge(tops.length)}${back}Z`} />;
    back = steps.reduceRight((text, { x, y }) => `${text}V${y}H${x}`, "");
    return path;
  });
  return <g shape-rendering="crispEdges">{paths}</g>;
}
